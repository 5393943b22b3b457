/** How often a snapshot is due, for the lane that takes them and for the status. */
import { MINUTE } from '../core/clock.ts';
import { MIB } from '../spec/defaults.ts';
import type { Spec } from '../spec/spec.ts';
import type { BackupState } from './table/backups.ts';

export const INTERVALS_UNTIL_STALE = 3;

/** A member reads and sends its whole database for each snapshot. This is the most that it is asked for on average. */
const BYTES_A_MINUTE = 100 * MIB;

export function backupInterval({ timers, backups }: Spec, { newest }: BackupState): number {
  const bytes = backups?.followsSize ? (newest?.databaseBytes ?? newest?.bytes ?? 0) : 0;
  return Math.max(timers.backupInterval, Math.ceil(bytes / BYTES_A_MINUTE) * MINUTE);
}
