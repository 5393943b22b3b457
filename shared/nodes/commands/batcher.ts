import type { RunCommand } from '../../clients/aws/run-command.ts';
import { type Clock, sleep } from '../../core/clock.ts';
import { type CommandEntry, type CommandSpec, sendEntries } from './entries.ts';

/** Sends one instance's order, and answers with its command's id. */
export type Batcher = (dispatch: CommandSpec, entry: CommandEntry) => Promise<string>;

/** How long an order waits for company. */
const GATHER_FOR = 40;

interface Waiting {
  readonly entry: CommandEntry;
  resolve(commandId: string): void;
  reject(error: unknown): void;
}

/** Gathers the orders of a pass into few commands, while each instance's action still succeeds or fails alone. */
export function createBatcher(commands: RunCommand, clock: Clock): Batcher {
  const gathering = new Map<string, Map<string, Waiting>>();

  async function sendLater(key: string, dispatch: CommandSpec, waiting: Map<string, Waiting>): Promise<void> {
    let seen: number;
    do {
      seen = waiting.size;
      await sleep(clock, GATHER_FOR);
    } while (waiting.size > seen);
    gathering.delete(key);
    const entries = [...waiting.values()].map(({ entry }) => entry);
    for (const receipt of await sendEntries(commands, dispatch, entries)) {
      for (const { instanceId } of receipt.entries) {
        if ('error' in receipt) waiting.get(instanceId)?.reject(receipt.error);
        else waiting.get(instanceId)?.resolve(receipt.commandId);
      }
    }
  }

  return (dispatch, entry) =>
    new Promise((resolve, reject) => {
      const key = JSON.stringify(dispatch);
      const waiting = gathering.get(key) ?? new Map<string, Waiting>();
      waiting.set(entry.instanceId, { entry, resolve, reject });
      if (gathering.has(key)) return;
      gathering.set(key, waiting);
      void sendLater(key, dispatch, waiting);
    });
}
