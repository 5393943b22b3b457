import type { Snapshot } from '../../shared/clients/snapshots/snapshots.ts';
import { act, EMPTY_PLAN, type Plan, type Step, waitFor, waitForSource } from '../../shared/controller/plan.ts';
import { isUnknown, type Observed } from '../../shared/core/observed.ts';
import { isHealthyVoter, type MemberHealth } from '../../shared/nodes/state/etcd-members.ts';
import type { BackupState } from '../../shared/store/table/backups.ts';
import { pastRestores } from '../../shared/store/undo.ts';
import type { BackupWorld, ObservedBackups } from './observe.ts';
import { snapshotsToPrune } from './retention.ts';
import { backoffEnd, isRequested } from './schedule.ts';

export interface TakeSnapshot {
  readonly kind: 'take-snapshot';
  readonly subject: string;
  readonly state: BackupState;
  /** When it is unknown, the attempt fails and is recorded, so that whoever asked for the snapshot learns why. */
  readonly source: Observed<MemberHealth>;
  readonly kubernetesVersion: string;
  /** What is saved with the snapshot. */
  readonly carried: Pick<BackupState, 'restores' | 'replica'>;
  readonly isRequested: boolean;
  readonly hasOwnBackoff: true;
}

export interface PruneSnapshots {
  readonly kind: 'prune-snapshots';
  readonly subject: string;
  readonly state: BackupState;
  readonly snapshots: readonly Snapshot[];
  /** Newest first. */
  readonly kept: readonly Snapshot[];
}

export type BackupAction = TakeSnapshot | PruneSnapshots;

const subject = 'backups';

export function planBackup(world: ObservedBackups): Plan<BackupAction> {
  if (!world) return EMPTY_PLAN;
  if (isUnknown(world)) return waitForSource(subject, world);
  return backOff(world) ?? takeSnapshot(world) ?? pruneSnapshots(world) ?? EMPTY_PLAN;
}

function backOff(world: BackupWorld): Step<never> {
  const { failure } = world.state;
  const end = backoffEnd(world);
  if (!failure || end === undefined) return undefined;
  return waitFor(subject, 'backup-failed', `try ${failure.count} failed: ${failure.message}`, end);
}

function takeSnapshot(world: BackupWorld): Step<TakeSnapshot> {
  const { members, state, init } = world;
  if (!members) return undefined;
  const source = isUnknown(members) ? members : chooseSource(members, state.failure?.count ?? 0);
  return act({
    kind: 'take-snapshot',
    subject,
    state,
    source,
    kubernetesVersion: init.kubernetesVersion,
    carried: { restores: pastRestores(state, init.recovery), replica: replicaOf(world) },
    isRequested: isRequested(world),
    hasOwnBackoff: true,
  });
}

function replicaOf({ now, state, replicaBucket: bucket }: BackupWorld): BackupState['replica'] {
  if (!bucket) return undefined;
  return state.replica?.bucket === bucket ? state.replica : { bucket, since: now };
}

/** Followers come first, to spare the leader. Each failure moves on to the next, in case the member was at fault. */
function chooseSource(members: readonly MemberHealth[], failures: number): Observed<MemberHealth> {
  if (members.some(({ alarms }) => alarms.includes('CORRUPT'))) {
    return { unknown: 'etcd has the alarm CORRUPT, and a recovery would take its data for the newest valid snapshot' };
  }
  const voters = members.filter(isHealthyVoter).sort((a, b) => Number(a.isLeader) - Number(b.isLeader));
  return voters[failures % voters.length] ?? { unknown: 'etcd has no healthy voter' };
}

function pruneSnapshots({ now, retention, init, state, stored }: BackupWorld): Step<PruneSnapshots> {
  if (!stored) return undefined;
  if (isUnknown(stored)) return waitForSource(subject, stored);
  const snapshots = stored.isRestoreRequested ? [] : snapshotsToPrune(stored.snapshots, now, retention, init.recovery);
  const kept = stored.snapshots.filter((each) => !snapshots.includes(each));
  return act({ kind: 'prune-snapshots', subject, state, snapshots, kept });
}
