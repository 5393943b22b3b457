import { appendFileSync } from 'node:fs';

/** One line of the lab's log: a function's output, or something that the lab itself saw. */
export interface JournalLine {
  readonly at: number;
  /** A function's label, or `stack`, `ec2`, `iam` or `lab`. */
  readonly source: string;
  readonly text: string;
}

export interface Journal {
  write(source: string, text: string): void;
}

export function openJournal(file: string): Journal {
  return { write: (source, text) => appendFileSync(file, `${JSON.stringify({ at: Date.now(), source, text })}\n`) };
}
