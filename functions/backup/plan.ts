import type { Snapshot } from '../../shared/clients/snapshots/snapshots.ts';
import { act, NOTHING, type Plan, type Step, waitFor, waitForSource } from '../../shared/controller/plan.ts';
import { isUnknown, type Observed } from '../../shared/core/observed.ts';
import { isHealthyVoter, type MemberHealth } from '../../shared/nodes/state/etcd-members.ts';
import type { BackupState } from '../../shared/store/table/backups.ts';
import type { BackupSnapshot, Backups } from './observe.ts';
import { expendable } from './retention.ts';
import { backoffEnd, isRequested } from './schedule.ts';

export interface TakeSnapshot {
  readonly kind: 'take-snapshot';
  readonly subject: string;
  readonly state: BackupState;
  /** Without one the try fails and is recorded, so that whoever asked for the snapshot learns why. */
  readonly source: Observed<MemberHealth>;
  readonly kubernetesVersion: string;
  readonly isRequested: boolean;
  readonly hasOwnBackoff: true;
}

export interface ThinSnapshots {
  readonly kind: 'thin-snapshots';
  readonly subject: string;
  readonly state: BackupState;
  readonly snapshots: readonly Snapshot[];
}

export type BackupAction = TakeSnapshot | ThinSnapshots;

const subject = 'backups';

export function planBackup(world: BackupSnapshot): Plan<BackupAction> {
  if (!world) return NOTHING;
  if (isUnknown(world)) return waitForSource(subject, world);
  return backOff(world) ?? takeSnapshot(world) ?? thin(world) ?? NOTHING;
}

function backOff(world: Backups): Step<never> {
  const { failure } = world.state;
  const end = backoffEnd(world);
  if (!failure || end === undefined) return undefined;
  return waitFor(subject, 'backup-failed', `try ${failure.count} failed: ${failure.message}`, end);
}

function takeSnapshot(world: Backups): Step<TakeSnapshot> {
  const { members, state, init } = world;
  if (!members) return undefined;
  const source = isUnknown(members) ? members : chooseSource(members, state.failure?.count ?? 0);
  const { kubernetesVersion } = init;
  return act({
    kind: 'take-snapshot',
    subject,
    state,
    source,
    kubernetesVersion,
    isRequested: isRequested(world),
    hasOwnBackoff: true,
  });
}

/** Followers come first, to spare the leader. Each failure moves on to the next, in case the member was at fault. */
function chooseSource(members: readonly MemberHealth[], failures: number): Observed<MemberHealth> {
  if (members.some(({ alarms }) => alarms.includes('CORRUPT'))) {
    return { unknown: 'etcd has the alarm CORRUPT, and a recovery would take its data for the newest sound snapshot' };
  }
  const voters = members.filter(isHealthyVoter).sort((a, b) => Number(a.isLeader) - Number(b.isLeader));
  return voters[failures % voters.length] ?? { unknown: 'etcd has no healthy voter' };
}

function thin({ now, init, state, stock }: Backups): Step<ThinSnapshots> {
  if (!stock) return undefined;
  if (isUnknown(stock)) return waitForSource(subject, stock);
  const snapshots = stock.isRestoreRequested ? [] : expendable(stock.snapshots, now, init.recovery);
  return act({ kind: 'thin-snapshots', subject, state, snapshots });
}
