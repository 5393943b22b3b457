import type { Cancel, Clock } from '../../../shared/core/clock.ts';

interface Timer {
  at: number;
  readonly callback: () => void;
}

export interface VirtualClock extends Clock {
  /** Fires the next timer and lets all that it started finish. With none due by `limit`, moves there and returns false. */
  step(limit: number): Promise<boolean>;
  /** Moves the date on, as if nothing had happened meanwhile: every timer is as far off as it was. */
  leap(duration: number): void;
}

/** A turn of the event loop is slow, but only then does Node report an unhandled rejection. */
const STEPS_A_TURN = 200;

/** Timers fire one at a time, by their time and then in the order in which they were set, so a run always repeats. */
export function virtualClock(start: number): VirtualClock {
  /** Latest first, so that the next to fire is popped. */
  const timers: Timer[] = [];
  let now = start;
  let steps = 0;

  function placeFor(at: number): number {
    let [low, high] = [0, timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((timers[middle]?.at ?? 0) > at) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  return {
    now: () => now,
    after(delay, callback): Cancel {
      const timer: Timer = { at: now + Math.max(0, Math.ceil(delay)), callback };
      timers.splice(placeFor(timer.at), 0, timer);
      return () => {
        const index = timer.at < now ? -1 : timers.indexOf(timer, placeFor(timer.at));
        if (index >= 0) timers.splice(index, 1);
      };
    },
    leap(duration) {
      now += duration;
      for (const timer of timers) timer.at += duration;
    },

    async step(limit) {
      const next = timers.at(-1);
      if (!next || next.at > limit) {
        now = Math.max(now, limit);
        return false;
      }
      timers.pop();
      now = next.at;
      next.callback();
      await (++steps % STEPS_A_TURN === 0 ? flushPromises() : new Promise(afterPromises));
      return true;
    },
  };
}

/** Node empties its queue of promises before it takes the next tick. */
function afterPromises(callback: (value?: unknown) => void): void {
  queueMicrotask(() => process.nextTick(callback));
}

/** Resolves once every promise that can settle without a timer has. */
export function flushPromises(): Promise<void> {
  return new Promise(setImmediate);
}
