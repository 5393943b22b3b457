/**
 * A recovery reads the old members' volumes through EBS snapshots. That brings them into the new machine's zone, and
 * leaves the originals as they are.
 */
import type { VolumeSnapshot } from '../../../shared/clients/etcd-volumes.ts';
import { act, combine, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import { DEFAULTS } from '../../../shared/spec/defaults.ts';
import type { MemberVolume, Recovery } from '../../../shared/store/table/cluster.ts';
import { findState } from '../state/records.ts';
import type { ControlPlane } from '../state/world.ts';
import type { VolumeAction } from './actions.ts';

/** EBS takes one snapshot of a volume every 15 seconds at most. */
const RETRY_AFTER = 20 * SECOND;
/** A longer gap between tries means that the lane was paused or did not run. */
const LONGEST_GAP = 3 * MINUTE;

export function isNamedRestore({ isRequested, snapshotId }: Recovery): boolean {
  return isRequested === true && snapshotId !== undefined;
}

export function volumesToRead(recovery: Recovery): readonly MemberVolume[] {
  const { volumes = [], refused } = recovery;
  return isNamedRestore(recovery) ? [] : volumes.filter(({ id }) => !refused.includes(id));
}

function snapshotsOf(world: ControlPlane, volume: MemberVolume): VolumeSnapshot[] {
  return knownOrNone(world.volumeSnapshots).filter(({ volumeId }) => volumeId === volume.id);
}

/** Always the same one, should there be several. */
export function completedSnapshotOf(world: ControlPlane, volume: MemberVolume): VolumeSnapshot | undefined {
  return snapshotsOf(world, volume)
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .find(({ state }) => state === 'completed');
}

export function snapshottedVolumes(world: ControlPlane, recovery: Recovery): MemberVolume[] {
  return volumesToRead(recovery).filter((volume) => completedSnapshotOf(world, volume));
}

export function deadlineOf(world: ControlPlane, { instanceId }: MemberVolume): number {
  const { volumeSnapshot = DEFAULTS.timers.volumeSnapshot } = world.spec.timers;
  return (findState(world, 'volume-snapshot', instanceId)?.firstTriedAt ?? world.now) + volumeSnapshot;
}

export function isMajority({ voterLists = [] }: Recovery, volumes: readonly MemberVolume[]): boolean {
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

export function snapshotVolume(world: ControlPlane, volume: MemberVolume): Step<VolumeAction> {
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
