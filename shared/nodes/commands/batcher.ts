import type { RunCommand } from '../../clients/aws/run-command.ts';
import { type Cancel, type Clock, SECOND } from '../../core/clock.ts';
import { type CommandEntry, type CommandSpec, sendEntries } from './entries.ts';

/**
 * Sends one instance's command entry, and returns the id of the command that carried it. A batch waits for the
 * entries that are still being made, so its size does not depend on how long that takes.
 */
export type Batcher = (command: CommandSpec, entry: CommandEntry | Promise<CommandEntry>) => Promise<string>;

/** When no entry has been finished for this long, a batch leaves without the rest. */
const MAX_WAIT = SECOND;

interface Waiting {
  readonly entry: CommandEntry;
  resolve(commandId: string): void;
  reject(error: unknown): void;
}

interface Batch {
  readonly waiting: Waiting[];
  unfinished: number;
  cancelTimer?: Cancel;
}

/** Batches the entries of a pass into few commands. Each instance's action still succeeds or fails on its own. */
export function createBatcher(commands: RunCommand, clock: Clock): Batcher {
  const batches = new Map<string, Batch>();

  async function send(command: CommandSpec, batch: readonly Waiting[]): Promise<void> {
    const waiting = new Map(batch.map((each) => [each.entry, each]));
    for (const result of await sendEntries(commands, command, [...waiting.keys()])) {
      for (const entry of result.entries) {
        if ('error' in result) waiting.get(entry)?.reject(result.error);
        else waiting.get(entry)?.resolve(result.commandId);
      }
    }
  }

  return async (command, making) => {
    const key = JSON.stringify(command);
    const batch = batches.get(key) ?? { waiting: [], unfinished: 0 };
    batches.set(key, batch);
    batch.unfinished++;
    try {
      const entry = await making;
      return new Promise((resolve, reject) => batch.waiting.push({ entry, resolve, reject }));
    } finally {
      batch.unfinished--;
      batch.cancelTimer?.();
      const delay = batch.unfinished > 0 ? MAX_WAIT : 0;
      batch.cancelTimer = clock.after(delay, () => void send(command, batch.waiting.splice(0)));
    }
  };
}
