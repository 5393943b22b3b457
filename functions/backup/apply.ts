import pLimit from 'p-limit';
import type { Snapshot } from '../../shared/clients/snapshots/snapshots.ts';
import { describeError } from '../../shared/core/errors.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import { backupStates } from '../../shared/store/table/backups.ts';
import { CLUSTER_ID } from '../../shared/store/table/cluster.ts';
import type { Context } from './clients.ts';
import type { BackupAction, PruneSnapshots, TakeSnapshot } from './plan.ts';
import { checkReplica } from './replica.ts';

const DELETIONS_AT_ONCE = 10;

export function applyBackup(action: BackupAction, context: Context): Promise<void> {
  return action.kind === 'take-snapshot' ? takeSnapshot(action, context) : pruneSnapshots(action, context);
}

async function takeSnapshot(action: TakeSnapshot, context: Context): Promise<void> {
  const { clock, save, wake } = context;
  const { state } = action;
  const newest = await copyDatabase(action, context).catch(async (error: unknown) => {
    const failure = { count: (state.failure?.count ?? 0) + 1, at: clock.now(), message: describeError(error) };
    await save(backupStates.put(CLUSTER_ID, { ...state, failure }));
    throw error;
  });
  await save(backupStates.put(CLUSTER_ID, { newest, ...action.carried }));
  if (action.isRequested) await wake('control-plane');
}

async function copyDatabase(
  { source, kubernetesVersion }: TakeSnapshot,
  { clock, etcd, archive }: Context,
): Promise<Snapshot> {
  if (isUnknown(source)) throw new Error(source.unknown);
  const takenAt = clock.now();
  // A linearizable read: once this member has answered it, it holds every write that was acknowledged by `takenAt`.
  await etcd.members(source.address);
  const { revision, version: etcdVersion, database } = await etcd.status(source.address);
  return archive.take(source.address, {
    takenAt,
    revision,
    etcdVersion,
    kubernetesVersion,
    databaseBytes: database.bytes,
  });
}

async function pruneSnapshots(
  { state, snapshots, kept }: PruneSnapshots,
  { archive, clock, save }: Context,
): Promise<void> {
  await pLimit(DELETIONS_AT_ONCE).map(snapshots, (snapshot) => archive.remove(snapshot));
  const replica = state.replica && (await checkReplica(state.replica, kept, clock.now(), archive));
  await save(backupStates.put(CLUSTER_ID, { ...state, replica, isPruned: true }));
}
