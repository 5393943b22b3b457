/** A recovery begins only when the quorum is permanently lost, stops the old cluster first, and loses the least data. */
import type { Write } from '../../../../shared/clients/aws/table.ts';
import { decodeBody } from '../../../../shared/store/field-names.ts';
import type { InitRecord } from '../../../../shared/store/table/cluster.ts';
import type { Cluster } from '../../etcd/etcd-contents.ts';
import { cluster, recovery } from '../../world/actual-state.ts';
import type { Host } from '../../world/hosts.ts';
import type { World } from '../../world/world.ts';

export function checkRecovery(world: World): () => void {
  let judged: Cluster | undefined;

  world.wire.onWrite(({ name, args }) => {
    if (name !== 'table.write') return;
    for (const write of args[0] as Write[]) {
      const next =
        'put' in write && write.put.partition === 'init'
          ? (decodeBody('init', write.put.body) as InitRecord).recovery
          : undefined;
      if (next && !next.isRequested && next.epoch > (recovery(world)?.epoch ?? 0)) checkCause(world);
    }
  });

  return () => {
    const newest = world.network.clusters.at(-1);
    if (newest === judged || !newest?.image) return;
    judged = newest;
    checkRestore(world, newest);
  };
}

function checkCause(world: World): void {
  const voters = cluster(world)?.etcd.voters ?? [];
  const left = voters.filter(({ name }) => !world.hosts.all.get(name)?.isDestroyed);
  if (left.length > voters.length / 2)
    world.violate(`a recovery began while ${left.length} of ${voters.length} voters exist`);
  if (world.spec.recovery === 'manual') world.violate('a recovery began that nobody asked for');
}

function checkRestore(world: World, { firstNode, image }: Cluster): void {
  const isHalted = ({ machine }: Host): boolean =>
    machine.runs.some(({ script, result }) => script === 'halt' && result?.exitCode === 0);
  const hasHadMember = ({ actions }: Host): boolean =>
    actions.some((action) => ['found', 'restore', 'start-member'].includes(action));
  const wasRemoved = ({ id }: Host): boolean =>
    !world.network.clusters.some(({ etcd }) => etcd.members.some(({ name }) => name === id));
  const survivors = world.hosts
    .of('control-plane')
    .filter((host) => host.id !== firstNode && !host.isDestroyed && hasHadMember(host) && !wasRemoved(host));
  const loose = survivors.find((host) => !isHalted(host));
  if (loose) world.violate(`${firstNode} restored the cluster while ${loose.id} could still serve the old one`);

  const { isRequested, snapshotId } = recovery(world) ?? {};
  if (isRequested || snapshotId) return;
  const valid = world.bucket.newestFirst().filter(({ isCorrupt }) => !isCorrupt);
  // A survivor is saved once. If that very copy is then corrupted, the one before is restored.
  const wasCopyCorrupted = ({ machine, revisionOnDisk }: Host): boolean =>
    machine.runs.some(({ script, result }) => script === 'salvage' && result?.exitCode === 0) &&
    world.bucket.newestFirst().some((each) => each.isCorrupt && each.image.revision === revisionOnDisk());
  const revisions = [
    ...valid.map(({ image }) => image.revision),
    ...survivors.map((host) => (wasCopyCorrupted(host) ? 0 : (host.revisionOnDisk() ?? 0))),
  ];
  if ((image?.revision ?? 0) < Math.max(...revisions))
    world.violate(`${firstNode} restored less than could have been saved`);
}
