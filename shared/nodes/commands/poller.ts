/** Systems Manager answers for 50 instances a call, so a pass does not ask about every launch. */
import { type Clock, SECOND } from '../../core/clock.ts';

/** Nothing goes unasked for longer. */
const MAX_UNASKED = 20 * SECOND;
/** The more there is to ask about, the longer between polls. What has ended meanwhile then goes on in one batch. */
const [REST_PER_CALL, MAX_REST] = [400, 5 * SECOND];

interface Poll<T> {
  /** All that is awaited. */
  readonly keys: readonly string[];
  readonly keysPerCall: number;
  /** Asks about every key. */
  readonly isComplete?: boolean;
  /** Asked about in any case. */
  readonly urgent?: ReadonlySet<string>;
  /** Asked about after the others. */
  readonly unlikely?: ReadonlySet<string>;
  /** Returns only what has ended. */
  ask(keys: readonly string[]): Promise<T[]>;
}

export type Poller = <T>(poll: Poll<T>) => Promise<T[]>;

/** Starts with one call, for what was asked about longest ago, and goes on only while the answers have news. */
export function createPoller(clock: Clock): Poller {
  let remembered = new Map<string, number>();
  let polledAt = 0;

  return async ({ keys, keysPerCall, isComplete = false, urgent, unlikely, ask }) => {
    const now = clock.now();
    const askedAt = new Map(keys.map((key) => [key, remembered.get(key) ?? now]));
    remembered = askedAt;
    const ageOf = (key: string): number => now - (askedAt.get(key) ?? now);
    const isDue = (key: string): boolean => isComplete || !!urgent?.has(key) || ageOf(key) >= MAX_UNASKED;
    const rankOf = (key: string): number => (isDue(key) ? 0 : unlikely?.has(key) ? 2 : 1);
    const queue = [...askedAt.keys()].sort((a, b) => rankOf(a) - rankOf(b) || ageOf(b) - ageOf(a));

    const callsFor = (some: readonly string[]): number => Math.ceil(some.length / keysPerCall);
    const isResting = now < polledAt + Math.min((callsFor(queue) - 1) * REST_PER_CALL, MAX_REST);
    if (queue.length === 0 || (isResting && !queue.some(isDue))) return [];
    polledAt = now;

    const news = [];
    let calls = callsFor(queue.filter(isDue)) || 1;
    for (let round = 1; queue.length > 0; calls = round++) {
      const asked = queue.splice(0, calls * keysPerCall);
      const answers = await ask(asked);
      for (const key of asked) askedAt.set(key, clock.now());
      if (answers.length === 0) break;
      news.push(...answers);
    }
    return news;
  };
}
