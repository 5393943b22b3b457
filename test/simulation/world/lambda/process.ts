import type { Cancel, Clock } from '../../../../shared/core/clock.ts';
import type { LaneName } from '../../../../shared/core/names.ts';

/** One invocation of a function. All that reaches it goes through its clock, so a dead one never runs again. */
export interface Process {
  readonly lane: LaneName;
  readonly name: string;
  readonly clock: Clock;
  isAlive(): boolean;
  kill(): void;
  /** Nothing reaches it for this long, as when its host stalls. */
  freeze(duration: number): void;
}

export function startProcess(lane: LaneName, name: string, clock: Clock, onKilled: () => void): Process {
  let isAlive = true;
  let frozenUntil = 0;

  function after(delay: number, callback: () => void): Cancel {
    let cancel = clock.after(delay, function deliver() {
      if (!isAlive) return;
      if (clock.now() < frozenUntil) cancel = clock.after(frozenUntil - clock.now(), deliver);
      else callback();
    });
    return () => cancel();
  }

  return {
    lane,
    name,
    clock: { now: clock.now, after },
    isAlive: () => isAlive,
    kill() {
      if (!isAlive) return;
      isAlive = false;
      onKilled();
    },
    freeze(duration) {
      frozenUntil = clock.now() + duration;
    },
  };
}
