/** Runs a pass's actions concurrently, except that those of one queue run in order. */
import pLimit from 'p-limit';
import { type Clock, SECOND } from '../core/clock.ts';
import type { Action } from './plan.ts';

/** Enough to fill a Run Command batch and a table transaction. */
const ACTIONS_AT_ONCE = 50;
/** An action that takes longer no longer holds up its queue. */
const QUEUE_TIMEOUT = SECOND;
/** With this many started and none finished, a queue starts the rest at once, or they might never be tried. */
const MAX_UNANSWERED = 5;
const [MIN_QUEUE_TIME, MAX_QUEUE_TIME] = [2 * SECOND, 15 * SECOND];

/**
 * How long queues run before their remaining actions are left to the next pass. All other work waits for that pass,
 * so the limit is short unless observing the cluster is slow.
 */
export function queueTimeLimit(observeDuration: number): number {
  return Math.min(Math.max(2 * observeDuration, MIN_QUEUE_TIME), MAX_QUEUE_TIME);
}

/** `run` must not fail. */
export async function runActions<A extends Action>(
  actions: readonly A[],
  { clock, turn }: { readonly clock: Clock; readonly turn: number },
  run: (action: A) => Promise<void>,
): Promise<void> {
  const limit = pLimit(ACTIONS_AT_ONCE);
  const end = clock.now() + turn;

  async function runInTurn(queue: readonly A[]): Promise<void> {
    const running: Promise<void>[] = [];
    let unanswered = 0;
    let isOver = false;

    async function runThen(action: A, next: () => void): Promise<void> {
      const cancel = clock.after(QUEUE_TIMEOUT, next);
      await run(action);
      cancel();
      unanswered = 0;
      isOver = clock.now() >= end;
      next();
    }

    for (const action of queue) {
      if (isOver) break;
      const mayGoOn = new Promise<void>((next) => running.push(limit(runThen, action, next)));
      if (++unanswered < MAX_UNANSWERED) await mayGoOn;
    }
    await Promise.all(running);
  }

  const queues = Map.groupBy(actions, (action) => action.queue ?? action);
  await Promise.all([...queues].map(([key, queue]) => (typeof key === 'string' ? runInTurn(queue) : limit(run, key))));
}
