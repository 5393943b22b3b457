import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../../../shared/core/clock.ts';

export interface ManualClock extends Clock {
  /** Fires the timers that fall due, in order, letting promises settle between them. */
  advance(duration: number): Promise<void>;
  pending(): number;
}

export function manualClock(): ManualClock {
  let now = Date.UTC(2026, 0, 1);
  const timers = new Set<{ at: number; callback: () => void }>();
  return {
    now: () => now,
    pending: () => timers.size,
    after(delay, callback) {
      const timer = { at: now + delay, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    async advance(duration) {
      const end = now + duration;
      for (;;) {
        await setImmediate();
        const next = Math.min(...[...timers].map(({ at }) => at));
        if (next > end) break;
        now = next;
        for (const timer of [...timers]) if (timer.at === now && timers.delete(timer)) timer.callback();
      }
      now = end;
    },
  };
}
