/** Whether snapshots reach the replica. S3 reports a failed replication nowhere but on the object. */
import type { Snapshot } from '../../shared/clients/snapshots/snapshots.ts';
import { HOUR } from '../../shared/core/clock.ts';
import { describeError } from '../../shared/core/errors.ts';
import { BUCKET_FILES } from '../../shared/store/bucket.ts';
import type { BackupState } from '../../shared/store/table/backups.ts';
import type { SnapshotWriter } from './clients.ts';

type Replica = NonNullable<BackupState['replica']>;

/** S3 replicates most objects within 15 minutes. */
const OVERDUE_AFTER = HOUR;

/** Runs after each snapshot, which is itself too new to judge by. */
export async function checkReplica(
  { bucket, since }: Replica,
  newestFirst: readonly Snapshot[],
  now: number,
  archive: SnapshotWriter,
): Promise<Replica> {
  const earlier = newestFirst.slice(1).filter(({ takenAt }) => takenAt >= since);
  const [previous, overdue] = [earlier[0], earlier.find(({ takenAt }) => now - takenAt >= OVERDUE_AFTER)];

  async function findProblem(): Promise<string | undefined> {
    // S3 replicates no object from before its rule, and tries none again that has failed. `startFrom` needs this one.
    await archive.rewrite(BUCKET_FILES.cluster);
    if (!previous) return undefined;
    const status = await archive.replicationStatus(previous);
    if (status === 'FAILED') return `S3 failed to replicate ${previous.id}`;
    if (!status) return `no replication rule of the bucket applied to ${previous.id}`;
    const isStuck = status === 'PENDING' && overdue && (await archive.replicationStatus(overdue)) === 'PENDING';
    return isStuck ? `${overdue.id} is still pending after an hour` : undefined;
  }
  return { bucket, since, problem: await findProblem().catch(describeError) };
}
