/** No acknowledged write is lost while a majority of disks exists, and nothing that has the only copy of one is deleted. */
import { MINUTE } from '../../../../shared/core/clock.ts';
import { type Cluster, type EtcdContents, includes } from '../../etcd/etcd-contents.ts';
import { acknowledgedRevision } from '../../etcd/member-data.ts';
import { cluster, etcdVolumeOf, isRestoring, isTearingDown, recovery } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';

/** The manual's default for `timers.volumeSnapshot`. */
const WAIT_FOR_EBS = 60 * MINUTE;
const EBS_FAULTS = ['ebs-outage', 'stuck-snapshots', 'failed-snapshots'] as const;

export function checkAcknowledgedWrites(world: World): () => void {
  /** Oldest first. One whose init or restore was never final has acknowledged nothing. */
  const served: Cluster[] = [];
  /** A fault that empties the bucket or corrupts a snapshot later is not Muster's doing. */
  const backedUp = new Set<EtcdContents>();
  let ebsFailedAt = 0;

  world.wire.onWrite(({ name, args }) => {
    if ((name !== 'ec2.DeleteVolume' && name !== 'ec2.DeleteSnapshot') || isTearingDown(world)) return;
    const { VolumeId, SnapshotId, id = VolumeId ?? SnapshotId ?? '' } = args[0] as Record<string, string>;
    const log = logOn(world, id);
    if (!log || !served.includes(log.source)) return;
    const { volumes, snapshots } = world.cloud.ec2;
    const others = [...volumes.list(), ...snapshots.list().filter(({ state }) => state === 'completed')];
    const copies = [...backedUp, ...others.map((other) => (other.id === id ? undefined : logOn(world, other.id)))];
    if (!copies.some((copy) => includes(copy, log))) world.violate(`${id} was deleted with the only copy of a write`);
  });

  return () => {
    for (const { image } of world.bucket.stored.values()) backedUp.add(image);
    if (EBS_FAULTS.some((kind) => world.cloud.faults.has(kind))) ebsFailedAt = world.clock.now();
    const [old, serving] = [served.at(-1), cluster(world)];
    if (!serving || serving === old || isRestoring(world)) return;
    served.push(serving);
    if (old) checkRestore(world, old, serving, ebsFailedAt);
  };
}

function logOn({ hosts }: World, id: string): EtcdContents | undefined {
  const { data, isCorrupt } = hosts.disks.find(id) ?? {};
  return isCorrupt ? undefined : data?.log;
}

function checkRestore(world: World, old: Cluster, { firstNode, image }: Cluster, ebsFailedAt: number): void {
  const { isRequested, snapshotId, restored } = recovery(world) ?? {};
  if ((isRequested && snapshotId) || includes(image, { source: old, revision: acknowledgedRevision(old) })) return;
  const { voters } = old.etcd;
  const readable = voters.filter(({ name }) => logOn(world, etcdVolumeOf(world, name)));
  const lostAt = Math.min(...voters.map(({ name }) => world.hosts.all.get(name)?.destroyedAt ?? Infinity));
  const began = Math.min(lostAt, recovery(world)?.startedAt ?? 0);
  const waited = world.clock.now() - began >= (world.spec.timers.volumeSnapshot ?? WAIT_FOR_EBS);
  if (readable.length > voters.length / 2 && !(waited && ebsFailedAt >= began))
    world.violate(`${firstNode} lost an acknowledged write, though a majority of the disks exists`);
  if (restored?.mayHaveLostSince === undefined) world.violate(`${firstNode} lost writes, and Muster does not say so`);
}
