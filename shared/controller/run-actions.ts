/** Runs a pass's actions side by side, but those of one queue in turn. */
import pLimit from 'p-limit';
import { type Clock, SECOND } from '../core/clock.ts';
import type { Action } from './plan.ts';

/** Enough to fill a Run Command batch and a table transaction. */
const ACTIONS_AT_ONCE = 50;
/** An action that takes longer no longer holds up its queue. */
const QUEUE_TIMEOUT = SECOND;
/** With so many begun and none ended, a queue stops taking turns, or those behind them might never be tried. */
const MAX_UNANSWERED = 5;
const [MIN_TURN, MAX_TURN] = [2 * SECOND, 15 * SECOND];

/**
 * How long queues go on before the rest is left to the next pass. Every other step waits for that, so it is short,
 * unless a large cluster takes long to observe.
 */
export function queueTimeLimit(observing: number): number {
  return Math.min(Math.max(2 * observing, MIN_TURN), MAX_TURN);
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
