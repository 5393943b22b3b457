/** One command serves many instances: its `Orders` parameter has an entry for each, and each script picks its own. */
import { INSTANCES_PER_CALL, type RunCommand } from '../../clients/aws/run-command.ts';
import { SECOND } from '../../core/clock.ts';
import { isErrorNamed } from '../../core/errors.ts';

export interface CommandEntry {
  readonly instanceId: string;
  readonly attempt: number;
  readonly expiresAt: number;
  /** Sealed files; `prepare` has none. */
  readonly envelope?: string;
  /** For `prepare`: the machine's own volumes, in the order of its file `mounts`. */
  readonly volumeIds?: readonly string[];
}

export interface CommandSpec {
  readonly document: string;
  readonly parameters: Readonly<Record<string, string>>;
}

type SendResult = { readonly entries: readonly CommandEntry[] } & ({ commandId: string } | { error: unknown });

export const ENTRIES_PATTERN = '^[A-Za-z0-9+/=:,-]+$';

/** A document and its parameters may have 64 KB together. This much is for the entries and shared parameters. */
export const MAX_ENTRY_BYTES = 44_000;

export function encodeEntry({ instanceId, attempt, expiresAt, envelope = '', volumeIds = [] }: CommandEntry): string {
  return [instanceId, attempt, Math.floor(expiresAt / SECOND), envelope, ...volumeIds].join(':');
}

export function batchEntries({ parameters }: CommandSpec, entries: readonly CommandEntry[]): CommandEntry[][] {
  const maxBytes = MAX_ENTRY_BYTES - JSON.stringify(parameters).length;
  const batches: CommandEntry[][] = [];
  let bytes = 0;
  for (const entry of entries) {
    const size = encodeEntry(entry).length + 1;
    const batch = batches.at(-1);
    const fits = batch !== undefined && batch.length < INSTANCES_PER_CALL && bytes + size <= maxBytes;
    if (fits) batch.push(entry);
    else batches.push([entry]);
    bytes = fits ? bytes + size : size;
  }
  return batches;
}

export async function sendEntries(
  commands: RunCommand,
  command: CommandSpec,
  entries: readonly CommandEntry[],
): Promise<SendResult[]> {
  const batches = batchEntries(command, entries);
  return (await Promise.all(batches.map((batch) => sendBatch(commands, command, batch)))).flat();
}

/** An instance that is unusable or has lost its tags fails the whole call, so the batch is halved until it is alone. */
async function sendBatch(
  commands: RunCommand,
  command: CommandSpec,
  entries: readonly CommandEntry[],
): Promise<SendResult[]> {
  try {
    const parameters = { ...command.parameters, Orders: entries.map(encodeEntry).join(',') };
    const instanceIds = entries.map((entry) => entry.instanceId);
    return [{ entries, commandId: await commands.send(command.document, instanceIds, parameters) }];
  } catch (error) {
    if (entries.length === 1 || !isErrorNamed(error, 'InvalidInstanceId', 'AccessDeniedException'))
      return [{ entries, error }];
    const halves = [entries.slice(0, entries.length / 2), entries.slice(entries.length / 2)];
    return (await Promise.all(halves.map((half) => sendBatch(commands, command, half)))).flat();
  }
}
