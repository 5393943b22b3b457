/** Lambda and the lanes' queues: a message starts an invocation, two of which may run at once. */
import { JOB_TIMEOUT, JOBS_AT_ONCE } from '../../../../shared/controller/addon-jobs.ts';
import { type Clock, MINUTE } from '../../../../shared/core/clock.ts';
import { describeError } from '../../../../shared/core/errors.ts';
import { LANES, type LaneName } from '../../../../shared/core/names.ts';
import type { Rng } from '../rng.ts';
import type { Timeline } from '../timeline.ts';
import { type Process, startProcess } from './process.ts';

const USUAL = { timeout: 10 * MINUTE, atOnce: 2, batch: 10 };
const WITH_JOBS = { timeout: JOB_TIMEOUT, atOnce: 2 + JOBS_AT_ONCE, batch: 1 };

export interface Functions {
  /** Puts a message on the lane's queue. */
  wake(lane: LaneName, body?: string): void;
  running(): Process[];
  /** The account's concurrency limit. The messages of a throttled invocation are dropped too. */
  quota: number;
}

interface Hosting {
  readonly clock: Clock;
  readonly rng: Rng;
  readonly timeline: Timeline;
  invoke(process: Process, endsAt: number, messages: readonly string[]): Promise<void>;
  onTimeout(process: Process): void;
}

/** A failed invocation's messages are dropped, which is harsher than SQS: only the schedule makes up for them. */
export function simulateLambda({ clock, rng, timeline, invoke, onTimeout }: Hosting): Functions {
  const queued = new Map<LaneName, string[]>(LANES.map((lane) => [lane, []]));
  const running = new Set<Process>();
  let started = 0;

  function poll(lane: LaneName): void {
    const queue = queued.get(lane) ?? [];
    const { timeout, atOnce, batch } = lane === 'addons' ? WITH_JOBS : USUAL;
    if (queue.length === 0 || [...running].filter((process) => process.lane === lane).length >= atOnce) return;
    const messages = queue.splice(0, batch);
    if (running.size >= functions.quota) {
      timeline.note(lane, 'is throttled');
      return;
    }
    const process = startProcess(lane, `${lane}#${++started}`, clock, () => {
      running.delete(process);
      cancelTimeout();
      pollSoon(lane);
    });
    const cancelTimeout = clock.after(timeout, () => {
      onTimeout(process);
      process.kill();
    });
    running.add(process);
    invoke(process, clock.now() + timeout, messages)
      .catch((error) => timeline.note(process.name, `failed: ${describeError(error)}`))
      // Lambda freezes a process when its handler returns.
      .finally(process.kill);
  }

  function pollSoon(lane: LaneName): void {
    clock.after(rng.between(10, 80), () => poll(lane));
  }

  const functions: Functions = {
    quota: Number.POSITIVE_INFINITY,
    running: () => [...running],
    wake(lane, body = '{}') {
      queued.get(lane)?.push(body);
      pollSoon(lane);
    },
  };
  return functions;
}
