import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';

interface RunOptions {
  readonly cwd?: string;
  /** Replaces the inherited environment. */
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
}

const LINES_SHOWN = 20;

/** Runs a program to its end and returns its output. */
export async function run(program: string, args: readonly string[], options: RunOptions = {}): Promise<string> {
  const name = basename(program);
  const child = spawn(program, args, { cwd: options.cwd, env: options.env });
  // A program may exit without reading its input; its exit code shows whether that matters.
  child.stdin.on('error', () => {}).end(options.input);
  const closed = once(child, 'close').catch((cause: Error) => {
    throw new Error(`${name} could not be started: ${cause.message}`, { cause });
  });
  const [[code, signal], stdout, stderr] = await Promise.all([closed, text(child.stdout), text(child.stderr)]);
  if (code === 0) return stdout;
  const ending = (stderr.trim() || stdout.trim()).split('\n').slice(-LINES_SHOWN).join('\n');
  throw new Error(`${name} ${signal ? `was killed by ${signal}` : `exited with ${code}`}: ${ending}`);
}

export function shellWord(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
