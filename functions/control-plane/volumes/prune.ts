/** Tags etcd's volumes, and deletes those that hold nothing that the cluster and its snapshots lack. */
import type { EtcdVolume } from '../../../shared/clients/etcd-volumes.ts';
import { act, CLUSTER, combine, type Step, waitForSource } from '../../../shared/controller/plan.ts';
import { VOLUME_TAGS } from '../../../shared/core/names.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import { isHealthyVoter } from '../../../shared/nodes/state/etcd-members.ts';
import { isKept, isLastCopy, isRestoring, isServing } from '../../../shared/store/table/cluster.ts';
import type { OwnAction } from '../actions.ts';
import { votersOf } from '../etcd/membership.ts';
import { deleteState, findState, saveState } from '../state/records.ts';
import { type ControlPlane, isPaused, memberOf } from '../state/world.ts';

export function pruneVolumes(world: ControlPlane): Step<OwnAction> {
  const { volumes } = world;
  if (isUnknown(volumes)) return waitForSource(CLUSTER, volumes);
  const { copies = [], originals = [] } = Object.groupBy(volumes, ({ copyOf }) => (copyOf ? 'copies' : 'originals'));
  return combine<OwnAction>([
    ...originals.map((volume) => tagVolume(world, volume)),
    ...copies.map((copy) => deleteCopy(world, copy)),
    deleteUnused(world, originals),
    deleteVolumeSnapshots(world, originals),
  ]);
}

function tagVolume({ init }: ControlPlane, volume: EtcdVolume): Step<OwnAction> {
  const { id: subject, instanceId, attachment, hasKeepTag } = volume;
  if (isKept(volume, init) && !hasKeepTag)
    return act({ kind: 'tag-volume', subject, key: VOLUME_TAGS.keep, value: 'true' });
  // Only its attachment shows that a volume is etcd's, and that ends with its instance.
  if (instanceId || !attachment) return undefined;
  return act({ kind: 'tag-volume', subject, key: VOLUME_TAGS.instance, value: attachment.instanceId });
}

function deleteCopy({ init }: ControlPlane, { id, instanceId, state, attachment }: EtcdVolume): Step<OwnAction> {
  if (isRestoring(init) && init?.recovery?.firstNode === instanceId) return undefined;
  if (attachment?.state === 'attached') return act({ kind: 'detach-volume', subject: id });
  return state === 'available' || state === 'error' ? act({ kind: 'delete-volume', subject: id }) : undefined;
}

function hasHealthyQuorum(world: ControlPlane): boolean {
  const voters = votersOf(world);
  return isServing(world.init) && voters.filter(isHealthyVoter).length > voters.length / 2;
}

function hasSnapshotSince({ backups }: ControlPlane, time: number): boolean {
  return (backups.newest?.takenAt ?? 0) >= time;
}

/** A volume goes once the cluster has a healthy quorum without it, and a snapshot from after that. */
function deleteUnused(world: ControlPlane, volumes: readonly EtcdVolume[]): Step<OwnAction> {
  if (!hasHealthyQuorum(world) || isPaused(world)) return undefined;
  const recorded = findState(world, 'unused-volumes');
  const unused = volumes
    .filter((volume) => volume.state === 'available' && volume.instanceId && !isKept(volume, world.init))
    .filter(({ instanceId = '' }) => !memberOf(world, instanceId))
    .map(({ id }) => recorded?.volumes.find((each) => each.id === id) ?? { id, since: world.now });
  if (unused.length === 0) return recorded && deleteState(recorded);
  if (unused.some((each) => !recorded?.volumes.includes(each)))
    return saveState({ about: 'unused-volumes', volumes: unused });
  const saved = unused.filter(({ since }) => hasSnapshotSince(world, since));
  return act(...saved.map(({ id }) => ({ kind: 'delete-volume', subject: id }) as const));
}

/** They outlast the recovery, in case their volumes have been deleted by hand. */
function deleteVolumeSnapshots(world: ControlPlane, volumes: readonly EtcdVolume[]): Step<OwnAction> {
  const restored = world.init?.recovery?.restored;
  if (!restored || !hasHealthyQuorum(world) || !hasSnapshotSince(world, restored.at)) return undefined;
  const snapshots = knownOrNone(world.volumeSnapshots).filter((each) => !isLastCopy(each, volumes, world.init));
  return act(...snapshots.map(({ id }) => ({ kind: 'delete-volume-snapshot', subject: id }) as const));
}
