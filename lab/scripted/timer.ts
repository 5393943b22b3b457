import { type Clock, SECOND, sleep } from '../../shared/core/clock.ts';
import { DEFAULT_TIMES, type Stage, type TimingProfile } from './profile.ts';

/** Lets time pass for one process on a machine. Each call rejects once that process is stopped. */
export interface StageTimer {
  runStage(stage: Stage): Promise<void>;
  wait(delay: number): Promise<void>;
  /** Repeats the call until it returns a value, and gives up after `limit` with its last error. */
  until<T>(what: string, limit: number, call: () => Promise<T | undefined | false>): Promise<T>;
}

const FOR_EVER = 2 ** 31 - 1;
const MAX_RETRY = 5 * SECOND;

export function stageTimer(clock: Clock, profile: TimingProfile, attempt: number, signal: AbortSignal): StageTimer {
  async function wait(delay: number): Promise<void> {
    await sleep(clock, Math.min(delay, FOR_EVER), signal);
    signal.throwIfAborted();
  }

  return {
    wait,
    async runStage(stage) {
      const time = profile(stage, attempt) ?? DEFAULT_TIMES[stage];
      await wait(time === 'fails' ? DEFAULT_TIMES[stage] : time);
      if (time === 'fails') throw new Error(`error execution phase ${stage}`);
    },
    async until(what, limit, call) {
      const deadline = clock.now() + limit;
      for (let pause = 100; ; pause = Math.min(pause * 2, MAX_RETRY)) {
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
