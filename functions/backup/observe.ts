import type { Snapshot } from '../../shared/clients/snapshots/snapshots.ts';
import { isUnknown, type Observed, observe } from '../../shared/core/observed.ts';
import { instancesOf } from '../../shared/nodes/state/cluster-state.ts';
import { type MemberHealth, observeMembers } from '../../shared/nodes/state/etcd-members.ts';
import { DEFAULTS } from '../../shared/spec/defaults.ts';
import { backupInterval } from '../../shared/store/backup-interval.ts';
import { backupStates } from '../../shared/store/table/backups.ts';
import { CLUSTER_ID, type InitRecord, inits, isServing } from '../../shared/store/table/cluster.ts';
import { restoreRequests, snapshotRequests } from '../../shared/store/table/requests.ts';
import type { Context } from './clients.ts';
import { backoffEnd, isSnapshotDue, type Schedule } from './schedule.ts';

interface StoredSnapshots {
  readonly snapshots: readonly Snapshot[];
  readonly isRestoreRequested: boolean;
}

export interface BackupWorld extends Schedule {
  /** Read only when a snapshot is about to be taken. */
  readonly members?: Observed<readonly MemberHealth[]>;
  /** Read once after each snapshot. */
  readonly stored?: Observed<StoredSnapshots>;
}

/** Undefined while there is no cluster to take a snapshot of. */
export type ObservedBackups = Observed<BackupWorld | undefined>;

export async function observeBackup(context: Context): Promise<ObservedBackups> {
  const schedule = await observe('The table', () => readSchedule(context));
  if (!schedule || isUnknown(schedule)) return schedule;
  if (!isSnapshotDue(schedule)) {
    return schedule.state.isPruned ? schedule : { ...schedule, stored: await observeStoredSnapshots(context) };
  }
  return backoffEnd(schedule) ? schedule : { ...schedule, members: await observeEtcd(context, schedule.init) };
}

async function readSchedule({ table, clock, spec }: Context): Promise<Schedule | undefined> {
  const init = await inits.get(table, CLUSTER_ID);
  if (!init || !isServing(init)) return undefined;
  const [state = {}, requests] = await Promise.all([backupStates.get(table, CLUSTER_ID), snapshotRequests.list(table)]);
  const { retention = DEFAULTS.backupRetention, replicateTo } = spec.backups ?? {};
  return {
    now: clock.now(),
    interval: backupInterval(spec, state),
    retention,
    replicaBucket: replicateTo?.bucket,
    init,
    state,
    requests,
  };
}

async function observeEtcd(context: Context, { recovery }: InitRecord): Promise<Observed<MemberHealth[]>> {
  const groups = await observe('Auto Scaling', () => context.autoScaling.groups(context.spec.name, 'control-plane'));
  if (isUnknown(groups)) return groups;
  const ids = instancesOf({ groups }, 'control-plane').flatMap(({ id }) => (recovery?.former.includes(id) ? [] : id));
  const machines = await observe('EC2', () => context.ec2.machines(ids));
  if (isUnknown(machines)) return machines;
  const addresses = machines.flatMap(({ state, address }) => (state === 'running' && address ? address : []));
  return observeMembers(context.etcd, addresses);
}

async function observeStoredSnapshots({ table, snapshots }: Context): Promise<Observed<StoredSnapshots>> {
  const listed = await observe('S3', () => snapshots.list());
  if (isUnknown(listed)) return listed;
  const request = await observe('The table', () => restoreRequests.get(table, CLUSTER_ID));
  return isUnknown(request) ? request : { snapshots: listed, isRestoreRequested: request !== undefined };
}
