/** The machine that restores the cluster gets a volume made from each EBS snapshot. */
import type { EtcdVolume } from '../../../shared/clients/etcd-volumes.ts';
import { act, combine, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { HOUR, MINUTE } from '../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import type { Joiner } from '../../../shared/nodes/join/actions.ts';
import { MIB } from '../../../shared/spec/defaults.ts';
import { joinDeadlineOf } from '../../../shared/spec/nodes.ts';
import type { MemberVolume, Recovery } from '../../../shared/store/table/cluster.ts';
import type { JoinRecord } from '../../../shared/store/table/lifecycle.ts';
import { type ControlPlane, instanceOf, machineOf } from '../state/world.ts';
import type { VolumeAction } from './actions.ts';
import {
  completedSnapshotOf,
  deadlineOf,
  isMajority,
  snapshottedVolumes,
  snapshotVolume,
  volumesToRead,
} from './snapshots.ts';

/** With a wide margin: each copy is opened and hashed, and one is then saved, checked and restored. */
const BYTES_READ_A_MINUTE = 200 * MIB;
const COPY_DEVICE_LETTERS = 'qrstuvwxy';

/** What the restore script is told. */
export interface Copies {
  readonly attached: readonly (MemberVolume & { readonly copyId: string; readonly device: string })[];
  /** The fewest members that could be a quorum. */
  readonly quorum: number;
  /** No further copy is to be expected, so the script may go on without a quorum. */
  readonly mayLoseWrites: boolean;
}

function copiesOf(world: ControlPlane, { firstNode }: Recovery, { id }: MemberVolume): EtcdVolume[] {
  return knownOrNone(world.volumes)
    .filter(({ copyOf, instanceId }) => copyOf === id && instanceId === firstNode)
    .sort((a, b) => Number(!a.attachment) - Number(!b.attachment) || (a.id < b.id ? -1 : 1));
}

function deviceOf({ volumes = [] }: Recovery, volume: MemberVolume): string {
  return `/dev/sd${COPY_DEVICE_LETTERS[volumes.findIndex(({ id }) => id === volume.id)]}`;
}

function firstNodeRecord({ joins }: ControlPlane, { firstNode }: Recovery): JoinRecord | undefined {
  return joins.find(({ id }) => id === firstNode)?.record;
}

/** Gives the restoring machine its copies, while it is being prepared. */
export function attachCopies(world: ControlPlane, recovery: Recovery): Step<VolumeAction> {
  const instance = instanceOf(world, recovery.firstNode ?? '');
  const record = firstNodeRecord(world, recovery);
  const isWaiting = record && !record.failure && !record.attempt.hasRunKubeadm;
  if (!instance || !isWaiting || machineOf(world, instance.id)?.state !== 'running' || isUnknown(world.volumes))
    return undefined;
  return combine<VolumeAction>(
    volumesToRead(recovery).map((volume) => {
      const snapshot = completedSnapshotOf(world, volume);
      const [copy] = copiesOf(world, recovery, volume);
      if (!copy) return snapshot && act({ kind: 'copy-volume', subject: volume.id, snapshot, instance });
      const attachment = { instanceId: instance.id, device: deviceOf(recovery, volume) };
      return copy.state === 'available' ? act({ kind: 'attach-volume', subject: copy.id, ...attachment }) : undefined;
    }),
  );
}

export function copiesFor(world: ControlPlane, recovery: Recovery): Copies {
  const volumes = volumesToRead(recovery);
  const attached = volumes.flatMap((volume) => {
    const [copy] = copiesOf(world, recovery, volume);
    const isAttached = copy?.attachment?.state === 'attached';
    return isAttached ? { ...volume, copyId: copy.id, device: deviceOf(recovery, volume) } : [];
  });
  // A fault may be the machine's or its zone's, so the first machine gives up neither a majority nor a copy.
  const isFirstMachine = !firstNodeRecord(world, recovery)?.failuresBefore;
  const isExpected = (volume: MemberVolume): boolean =>
    completedSnapshotOf(world, volume)
      ? isFirstMachine || world.now < deadlineOf(world, volume)
      : snapshotVolume(world, volume) !== undefined;
  const quorums = (recovery.voterLists ?? []).map(({ length }) => Math.floor(length / 2) + 1);
  return {
    attached,
    // With no list of voters, it is more than there are copies, so they never count as one.
    quorum: Math.min(...quorums, attached.length + 1),
    mayLoseWrites:
      !(isFirstMachine && isMajority(recovery, attached)) &&
      !volumes.some((volume) => isExpected(volume) && !attached.some(({ id }) => id === volume.id)),
  };
}

/** What the restore gets beyond a join's time, for a large database. A script may run for an hour at most. */
export function timeToRead(world: ControlPlane, recovery: Recovery): number {
  if (volumesToRead(recovery).length === 0) return 0;
  const { bytes = 0, databaseBytes = bytes } = world.backups.newest ?? {};
  const needed = Math.floor(databaseBytes / BYTES_READ_A_MINUTE) * MINUTE;
  return Math.min(needed, HOUR - joinDeadlineOf(world.spec, CONTROL_PLANE_GROUP));
}

/** Waits for every copy, since any of them may prove corrupt, but leaves the script half of the join's time. */
export function awaitCopies(world: ControlPlane, recovery: Recovery, { instance, deadline }: Joiner): Step<never> {
  const { attached, mayLoseWrites } = copiesFor(world, recovery);
  const missing = snapshottedVolumes(world, recovery).filter(({ id }) => !attached.some((each) => each.id === id));
  if (missing.length === 0) return undefined;
  if (isUnknown(world.volumes)) return waitForSource(instance.id, world.volumes);
  const limit = deadline - timeToRead(world, recovery) - joinDeadlineOf(world.spec, CONTROL_PLANE_GROUP) / 2;
  if (world.now >= limit && (mayLoseWrites || isMajority(recovery, attached))) return undefined;
  const detail = `EBS has not yet attached its copy of ${missing.map(({ id }) => id).join(' and ')}`;
  return waitFor(instance.id, 'restoring', detail, limit);
}
