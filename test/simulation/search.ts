/** Runs a range of seeds on several threads. */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { type Coverage, emptyCoverage } from './coverage.ts';

export interface SearchResult {
  done: number;
  readonly reached: Coverage;
  readonly failed: number[];
}

interface Search {
  readonly from: number;
  readonly seeds: number;
  readonly threads: number;
  onSeed?(outcome: { seed: number; violation?: string }, soFar: SearchResult): void;
}

export async function search({ from, seeds, threads, onSeed }: Search): Promise<SearchResult> {
  const findings: SearchResult = { done: 0, reached: emptyCoverage(), failed: [] };
  let next = from;

  async function keepBusy(thread: Worker): Promise<void> {
    while (next < from + seeds) {
      const seed = next++;
      thread.postMessage(seed);
      const [{ reached, violation }] = await once(thread, 'message').catch((cause) => {
        throw new Error(`seed ${seed} ended its thread`, { cause });
      });
      for (const kind of reached.actions) findings.reached.actions.add(kind);
      for (const reason of reached.waits) findings.reached.waits.add(reason);
      if (violation) findings.failed.push(seed);
      findings.done++;
      onSeed?.({ seed, violation }, findings);
    }
  }

  const started = Array.from({ length: Math.min(threads, seeds) }, startThread);
  try {
    await Promise.all(started.map(keepBusy));
    return findings;
  } finally {
    await Promise.all(started.map((thread) => thread.terminate()));
  }
}

function startThread(): Worker {
  return new Worker(new URL('seed-thread.ts', import.meta.url));
}
