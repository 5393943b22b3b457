/**
 * A recovery reads the old members' volumes through EBS snapshots. That brings them into the new machine's zone, and
 * leaves the originals as they are.
 */
import type { EtcdVolume, VolumeSnapshot } from '../../../shared/clients/etcd-volumes.ts';
import { act, combine, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import type { Joiner } from '../../../shared/nodes/join/actions.ts';
import { DEFAULTS, MIB } from '../../../shared/spec/defaults.ts';
import { joinDeadlineOf } from '../../../shared/spec/nodes.ts';
import type { MemberVolume, Recovery } from '../../../shared/store/table/cluster.ts';
import type { JoinRecord } from '../../../shared/store/table/lifecycle.ts';
import { findState } from '../state/records.ts';
import { type ControlPlane, instanceOf, machineOf } from '../state/world.ts';
import type { VolumeAction } from './actions.ts';

/** EBS takes one snapshot of a volume every 15 seconds at most. */
const RETRY_AFTER = 20 * SECOND;
/** A longer gap between tries means that the lane was paused or did not run. */
const LONGEST_GAP = 3 * MINUTE;
/** With a wide margin: each copy is opened and hashed, and one is then saved, checked and restored. */
const BYTES_READ_A_MINUTE = 200 * MIB;
const DEVICE_LETTERS = 'qrstuvwxy';

/** What the restore script is told. */
export interface Copies {
  readonly attached: readonly (MemberVolume & { readonly copyId: string; readonly device: string })[];
  /** The fewest members that could be a quorum. */
  readonly quorum: number;
  /** No further copy is to be expected, so the script may go on without a quorum. */
  readonly mayLoseWrites: boolean;
}

export function isNamedRestore({ isRequested, snapshotId }: Recovery): boolean {
  return isRequested === true && snapshotId !== undefined;
}

function volumesToRead(recovery: Recovery): readonly MemberVolume[] {
  const { volumes = [], refused } = recovery;
  return isNamedRestore(recovery) ? [] : volumes.filter(({ id }) => !refused.includes(id));
}

function snapshotsOf(world: ControlPlane, volume: MemberVolume): VolumeSnapshot[] {
  return knownOrNone(world.volumeSnapshots).filter(({ volumeId }) => volumeId === volume.id);
}

/** Always the same one, should there be several. */
function completedSnapshotOf(world: ControlPlane, volume: MemberVolume): VolumeSnapshot | undefined {
  return snapshotsOf(world, volume)
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .find(({ state }) => state === 'completed');
}

export function snapshottedVolumes(world: ControlPlane, recovery: Recovery): MemberVolume[] {
  return volumesToRead(recovery).filter((volume) => completedSnapshotOf(world, volume));
}

function deadlineOf(world: ControlPlane, { instanceId }: MemberVolume): number {
  const { volumeSnapshot = DEFAULTS.timers.volumeSnapshot } = world.spec.timers;
  return (findState(world, 'volume-snapshot', instanceId)?.firstTriedAt ?? world.now) + volumeSnapshot;
}

function isMajority({ voterLists = [] }: Recovery, volumes: readonly MemberVolume[]): boolean {
  const countIn = (names: readonly string[]) => volumes.filter(({ instanceId }) => names.includes(instanceId)).length;
  // A removal from a cluster of one leaves an empty list.
  return volumes.length > 0 && voterLists.every((names) => names.length === 0 || countIn(names) > names.length / 2);
}

/** Undefined once each volume has its snapshot or is given up. The old machines must have been halted. */
export function snapshotVolumes(world: ControlPlane, recovery: Recovery): Step<VolumeAction> {
  const steps = volumesToRead(recovery).flatMap((volume) => snapshotVolume(world, volume) ?? []);
  return steps.length > 0 ? combine(steps) : undefined;
}

/** A majority has every acknowledged write, so a zone that is down holds up nothing. */
export function awaitVolumeSnapshots(world: ControlPlane, recovery: Recovery, subject: string): Step<never> {
  if (isMajority(recovery, snapshottedVolumes(world, recovery)) || !snapshotVolumes(world, recovery)) return undefined;
  return waitFor(subject, 'restoring', "the restore needs EBS snapshots of a majority of etcd's volumes");
}

function snapshotVolume(world: ControlPlane, volume: MemberVolume): Step<VolumeAction> {
  const { now, volumeSnapshots } = world;
  const { id, instanceId } = volume;
  if (isUnknown(volumeSnapshots)) return waitForSource(instanceId, volumeSnapshots);
  const tried = findState(world, 'volume-snapshot', instanceId);
  if (completedSnapshotOf(world, volume) || tried?.isMissing) return undefined;

  const snapshots = snapshotsOf(world, volume);
  const deadline = deadlineOf(world, volume);
  const isPending = snapshots.some(({ state }) => state === 'pending');
  // Time in which nothing was tried says nothing about EBS, so the wait starts again.
  if (tried?.failure && !isPending && now >= deadline && deadline - tried.triedAt > LONGEST_GAP)
    return act({ kind: 'snapshot-volume', subject: id, volume, firstTriedAt: now });
  // A snapshot that one response leaves out is no reason to give up.
  if (now >= deadline && (snapshots.length > 0 || tried?.failure)) return undefined;
  if (isPending) return waitFor(instanceId, 'restoring', `EBS is taking a snapshot of its etcd volume ${id}`, deadline);
  if (!tried || now >= tried.triedAt + RETRY_AFTER)
    return act({ kind: 'snapshot-volume', subject: id, volume, firstTriedAt: tried?.firstTriedAt ?? now });
  const detail = `its etcd volume ${id} has no EBS snapshot yet${tried.failure ? `: ${tried.failure}` : ''}`;
  return { ...waitFor(instanceId, 'restoring', detail, deadline), dueAt: tried.triedAt + RETRY_AFTER };
}

function copiesOf(world: ControlPlane, { firstNode }: Recovery, { id }: MemberVolume): EtcdVolume[] {
  return knownOrNone(world.volumes)
    .filter(({ copyOf, instanceId }) => copyOf === id && instanceId === firstNode)
    .sort((a, b) => Number(!a.attachment) - Number(!b.attachment) || (a.id < b.id ? -1 : 1));
}

function deviceOf({ volumes = [] }: Recovery, volume: MemberVolume): string {
  return `/dev/sd${DEVICE_LETTERS[volumes.findIndex(({ id }) => id === volume.id)]}`;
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
  const sizes = (recovery.voterLists ?? []).map(({ length }) => length);
  return {
    attached,
    quorum: Math.floor(Math.min(...sizes, attached.length * 2 + 1) / 2) + 1,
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
