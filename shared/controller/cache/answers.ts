/** AWS has no watch, so a lane that makes several passes a second reuses some of its answers. */
import { type Clock, SECOND } from '../../core/clock.ts';

/** An answer is reused for this many times as long as it took, so that reading it is a small part of a lane's work. */
const REUSE_FACTOR = 20;
const MAX_AGE = { small: SECOND, large: 5 * SECOND };

export interface Answers {
  /** An answer is not reused once the lane has been woken, or for another `key`. */
  reuse<T>(source: string, key: string, read: () => Promise<T>): Promise<T>;
  forget(): void;
}

export function createAnswers(clock: Clock, isLargeCluster: () => boolean): Answers {
  const answers = new Map<string, { key: string; askedAt: number; took: number; answer: unknown }>();
  return {
    async reuse<T>(source: string, key: string, read: () => Promise<T>): Promise<T> {
      const [kept, now] = [answers.get(source), clock.now()];
      const maxAge = isLargeCluster() ? MAX_AGE.large : MAX_AGE.small;
      if (kept?.key === key && now < kept.askedAt + Math.min(kept.took * REUSE_FACTOR, maxAge)) return kept.answer as T;
      const answer = await read();
      answers.set(source, { key, askedAt: now, took: clock.now() - now, answer });
      return answer;
    },
    forget: () => answers.clear(),
  };
}
