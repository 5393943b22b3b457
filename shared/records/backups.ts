import type { Snapshot } from '../clients/snapshots.ts';
import { copiedCollection } from './collection.ts';

/** How the backup lane stands. The bucket, which outlives the table, is the list of snapshots. */
export interface BackupState {
  /** The last that this lane stored and verified. */
  readonly newest?: Snapshot;
  /** Whether old snapshots have been deleted since. */
  readonly isThinned?: boolean;
  readonly failure?: { readonly count: number; readonly at: number; readonly message: string };
}

export const backupStates = copiedCollection<BackupState>('backup', 1);
