import { constants } from 'node:os';

let outcome: string | undefined;

/** Sets the message for an interrupt from now on. It should say what continues, and how to stop that. */
export function ifInterrupted(text: string): void {
  if (outcome === undefined) for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, exit);
  outcome = text;
}

function exit(signal: NodeJS.Signals): void {
  console.error(`muster: interrupted: ${outcome}`);
  process.exit(128 + constants.signals[signal]);
}
