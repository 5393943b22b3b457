import * as z from 'zod/mini';
import type { Snapshot } from '../../clients/snapshots/snapshots.ts';
import { copiedCollection } from '../collection.ts';
import type { FieldsOf, Stored } from '../format.ts';

const snapshotSchema = z.object({
  id: z.string(),
  takenAt: z.number(),
  revision: z.number(),
  etcdVersion: z.string(),
  kubernetesVersion: z.string(),
  bytes: z.number(),
  databaseBytes: z.optional(z.number()),
} satisfies FieldsOf<Snapshot>);

/** The backup lane's state. The snapshots themselves are listed from the bucket, which outlives the table. */
const backupStateSchema = z.object({
  /** The last snapshot that the lane stored and verified. */
  newest: z.optional(snapshotSchema),
  /** Whether old snapshots have been deleted since. */
  isPruned: z.optional(z.boolean()),
  failure: z.optional(z.object({ count: z.number(), at: z.number(), message: z.string() })),
  /** Since when snapshots are replicated to that bucket, and why they do not arrive, if they do not. */
  replica: z.optional(z.object({ bucket: z.string(), since: z.number(), problem: z.optional(z.string()) })),
  /** The restores that had ended before `newest`, oldest first. The `init` record names the snapshot of the latest only. */
  restores: z.optional(z.readonly(z.array(z.object({ at: z.number(), snapshotId: z.string() })))),
});
export type BackupState = Stored<typeof backupStateSchema>;

export const backupStates = copiedCollection('backup', backupStateSchema);
