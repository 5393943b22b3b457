import { createReadStream, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { sleep, systemClock } from '../../shared/core/clock.ts';
import type { Layout } from '../daemon/layout.ts';
import type { JournalLine } from '../services/journal.ts';

interface JournalReader {
  /** The whole lines written since the last call. */
  next(): Promise<JournalLine[]>;
}

export function readJournal(lab: Layout, from: 'start' | 'now'): JournalReader {
  const size = (): number => statSync(lab.journal, { throwIfNoEntry: false })?.size ?? 0;
  let offset = from === 'start' ? 0 : size();
  return {
    async next() {
      // A lab that was started anew has a new journal.
      if (size() < offset) offset = 0;
      if (size() === offset) return [];
      const bytes = await buffer(createReadStream(lab.journal, { start: offset })).catch(() => Buffer.alloc(0));
      const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
      offset += whole.length;
      return whole
        .toString()
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line) as JournalLine);
    },
  };
}

export async function follow(
  reader: JournalReader,
  onLine: (line: JournalLine) => void,
  until?: AbortSignal,
): Promise<void> {
  for (let isLast = false; !isLast; await sleep(systemClock, 100, until)) {
    isLast = until?.aborted === true;
    for (const line of await reader.next()) onLine(line);
  }
}

/** A function's JSON line in a few words; undefined for bookkeeping. */
export function summaryOf({ text }: JournalLine): string | undefined {
  if (!text.startsWith('{')) return text;
  try {
    const { level, message, subject } = JSON.parse(text) as Record<string, string | undefined>;
    if (message === undefined || message === 'record' || message === 'accepted') return undefined;
    return [subject, level === 'INFO' ? '' : level, message].filter(Boolean).join('  ');
  } catch {
    return text;
  }
}

/** Shows what happens in the lab while the work runs. A line that only repeats is left out. */
export async function withLiveLog<T>(
  lab: Layout,
  show: (source: string, text: string) => void,
  work: () => Promise<T>,
): Promise<T> {
  const done = new AbortController();
  const shown = new Set<string>();
  const following = follow(
    readJournal(lab, 'now'),
    (line) => {
      const summary = summaryOf(line);
      if (summary === undefined || shown.has(summary)) return;
      shown.add(summary);
      show(line.source, summary);
    },
    done.signal,
  );
  try {
    return await work();
  } finally {
    done.abort();
    await following;
  }
}

/** Prints each step with the seconds since it was made. */
export function stepPrinter(): (source: string, text: string) => void {
  const startedAt = systemClock.now();
  return (source, text) => {
    const seconds = ((systemClock.now() - startedAt) / 1000).toFixed(1).padStart(6);
    console.error(`${seconds}s  ${source.padEnd(13)}  ${text}`);
  };
}
