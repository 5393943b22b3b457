import * as z from 'zod/mini';
import type { Write } from '../../clients/aws/table.ts';
import { DAY } from '../../core/clock.ts';
import { collection } from '../collection.ts';
import type { Stored } from '../format.ts';

/** A command that changed something. It is stored in one transaction with its change. */
const commandRecordSchema = z.object({
  at: z.number(),
  /** Like `muster replace i-0a1b2c`. */
  command: z.string(),
  /** The ARN that STS gave for the caller. While STS does not answer, the access key that the request named. */
  by: z.optional(z.string()),
  /** The instance or group that it is about, or `*` for all. Absent when it is about none. */
  subject: z.optional(z.string()),
});
export type CommandRecord = Stored<typeof commandRecordSchema>;

export const EVERY_INSTANCE = '*';
const LIFETIME = 30 * DAY;

export const commands = collection('command', commandRecordSchema);

export function putCommand(record: CommandRecord): Write {
  const { at, command } = record;
  return commands.put(`${new Date(at).toISOString()}#${command}`, record, at + LIFETIME);
}
