import type { RunCommand } from '../../clients/aws/run-command.ts';
import { type Clock, sleep } from '../../core/clock.ts';
import { type CommandEntry, type CommandSpec, sendEntries } from './entries.ts';

/** Sends one instance's command entry, and returns the id of the command that carried it. */
export type Batcher = (command: CommandSpec, entry: CommandEntry) => Promise<string>;

/** How long a batch waits for another entry. */
const BATCH_WINDOW = 40;

interface Waiting {
  readonly entry: CommandEntry;
  resolve(commandId: string): void;
  reject(error: unknown): void;
}

/** Batches the entries of a pass into few commands. Each instance's action still succeeds or fails on its own. */
export function createBatcher(commands: RunCommand, clock: Clock): Batcher {
  const batches = new Map<string, Map<string, Waiting>>();

  async function sendLater(key: string, command: CommandSpec, waiting: Map<string, Waiting>): Promise<void> {
    let seen: number;
    do {
      seen = waiting.size;
      await sleep(clock, BATCH_WINDOW);
    } while (waiting.size > seen);
    batches.delete(key);
    const entries = [...waiting.values()].map(({ entry }) => entry);
    for (const result of await sendEntries(commands, command, entries)) {
      for (const { instanceId } of result.entries) {
        if ('error' in result) waiting.get(instanceId)?.reject(result.error);
        else waiting.get(instanceId)?.resolve(result.commandId);
      }
    }
  }

  return (command, entry) =>
    new Promise((resolve, reject) => {
      const key = JSON.stringify(command);
      const waiting = batches.get(key) ?? new Map<string, Waiting>();
      waiting.set(entry.instanceId, { entry, resolve, reject });
      if (batches.has(key)) return;
      batches.set(key, waiting);
      void sendLater(key, command, waiting);
    });
}
