import { type Clock, SECOND, sleep } from '../../shared/core/clock.ts';
import { type Stage, type Temperament, USUAL_TIMES } from './profile.ts';

/** Lets time pass for one process on a machine. Each call rejects once that process is stopped. */
export interface Pace {
  spend(stage: Stage): Promise<void>;
  wait(delay: number): Promise<void>;
  /** Repeats the call until it answers with something, and gives up after `limit` with its last error. */
  until<T>(what: string, limit: number, call: () => Promise<T | undefined | false>): Promise<T>;
}

const FOR_EVER = 2 ** 31 - 1;
const LONGEST_RETRY = 5 * SECOND;

export function paceOf(clock: Clock, temperament: Temperament, attempt: number, signal: AbortSignal): Pace {
  async function wait(delay: number): Promise<void> {
    await sleep(clock, Math.min(delay, FOR_EVER), signal);
    signal.throwIfAborted();
  }

  return {
    wait,
    async spend(stage) {
      const time = temperament(stage, attempt) ?? USUAL_TIMES[stage];
      await wait(time === 'fails' ? USUAL_TIMES[stage] : time);
      if (time === 'fails') throw new Error(`error execution phase ${stage}`);
    },
    async until(what, limit, call) {
      const deadline = clock.now() + limit;
      for (let pause = 100; ; pause = Math.min(pause * 2, LONGEST_RETRY)) {
        let cause: unknown;
        try {
          const answer = await call();
          if (answer !== undefined && answer !== false) return answer;
        } catch (error) {
          cause = error;
        }
        if (clock.now() >= deadline) throw new Error(`timed out waiting for ${what}`, { cause });
        await wait(pause);
      }
    },
  };
}
