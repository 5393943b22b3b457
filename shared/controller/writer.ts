import { type Fence, type Table, type Write, withCopies } from '../clients/aws/table.ts';
import type { Clock } from '../core/clock.ts';
import { retryOnConflict } from './conflict.ts';
import type { Pass } from './lane.ts';

/** A transaction holds 100 items, and the fence is one. */
const WRITES_PER_TRANSACTION = 99;

interface Request {
  readonly writes: readonly Write[];
  resolve(): void;
  reject(error: unknown): void;
}

/** Sends one fenced transaction at a time, batching the requests that arrived during the previous one. */
export function fencedWriter(table: Table, fence: Fence, clock: Clock): Pass['save'] {
  const waiting: Request[] = [];
  let isFlushing = false;

  async function flush(): Promise<void> {
    isFlushing = true;
    while (waiting.length > 0) {
      const batch = waiting.splice(0, countThatFit(waiting));
      const writes = batch.flatMap((request) => request.writes);
      try {
        await retryOnConflict(clock, () => table.write(writes, fence));
        for (const request of batch) request.resolve();
      } catch (error) {
        for (const request of batch) request.reject(error);
      }
    }
    isFlushing = false;
  }

  return (...writes) =>
    new Promise((resolve, reject) => {
      waiting.push({ writes, resolve, reject });
      if (!isFlushing) void flush();
    });
}

/** A transaction may not name an item twice. A request with a condition goes alone, so that it fails no other. */
function countThatFit(requests: readonly Request[]): number {
  const taken = new Set<string>();
  const overflow = requests.findIndex(({ writes }) => {
    if (writes.some(({ ifBody }) => ifBody !== undefined)) return true;
    const keys = withCopies(writes).map((write) => ('put' in write ? write.put : write.remove));
    const names = keys.map(({ partition, id }) => `${partition}/${id}`);
    if (taken.size + names.length > WRITES_PER_TRANSACTION || names.some((name) => taken.has(name))) return true;
    for (const name of names) taken.add(name);
    return false;
  });
  return overflow === -1 ? requests.length : Math.max(overflow, 1);
}
