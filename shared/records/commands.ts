import type { Write } from '../clients/table.ts';
import { DAY } from '../clock.ts';
import { collection } from './collection.ts';

/** A command that changed something. It is stored in one transaction with its change. */
export interface CommandRecord {
  readonly at: number;
  /** Like `muster replace i-0a1b2c`. */
  readonly command: string;
  /** The ARN that STS gave for the caller. While STS does not answer, the access key that the request named. */
  readonly by?: string;
  /** The instance or group that it is about, or `*` for all. Absent when it is about none. */
  readonly subject?: string;
}

export const EVERY_INSTANCE = '*';
const LIFETIME = 30 * DAY;

export const commands = collection<CommandRecord>('command', 1);

export function recording(record: CommandRecord): Write {
  const { at, command } = record;
  return commands.put(`${new Date(at).toISOString()}#${command}`, record, at + LIFETIME);
}
