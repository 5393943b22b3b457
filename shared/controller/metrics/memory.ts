/** Reports a function that is near its memory limit. Lambda itself has no metric for that. */
import { type Clock, MINUTE, SECOND } from '../../core/clock.ts';
import type { Log } from '../../core/log.ts';
import type { Meter } from './metrics.ts';

/** The share of its memory, in percent, from which a function reports it. */
export const MEMORY_ALARM_AT = 80;

/** On a timer, since a pass that runs out of memory never reaches its end. */
const CHECK_INTERVAL = SECOND / 4;

interface MemoryWatch {
  readonly cluster: string;
  /** In MB, as is `used`. */
  readonly limit: number;
  used(): number;
  readonly clock: Clock;
  readonly log: Log;
  readonly meter: Meter;
}

export async function watchingMemory<T>(watch: MemoryWatch, work: () => Promise<T>): Promise<T> {
  const { cluster, limit, clock, log, meter } = watch;
  let reportedAt = Number.NEGATIVE_INFINITY;

  function check(): void {
    const used = watch.used();
    const value = Math.floor((100 * used) / limit);
    if (value < MEMORY_ALARM_AT || clock.now() - reportedAt < MINUTE) return;
    reportedAt = clock.now();
    log.warn(`this function uses ${Math.round(used)} of its ${limit} MB: raise functionMemory`, {
      alarm: 'FunctionMemoryLow',
    });
    meter(cluster, [{ name: 'FunctionMemoryUsed', value }]);
  }

  function checkAgain(): void {
    check();
    cancel = clock.after(CHECK_INTERVAL, checkAgain);
  }

  let cancel = clock.after(CHECK_INTERVAL, checkAgain);
  try {
    return await work();
  } finally {
    cancel();
    check();
  }
}
