import { isRunning } from '../../../lab/light/etcd-membership.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { REPLACE_ANNOTATION, VOLUME_TAGS } from '../../../shared/core/names.ts';
import type { StateRecord } from '../../../shared/store/table/control-plane.ts';
import type { Cluster } from '../etcd/etcd-contents.ts';
import { inService, isRestoring, recovery, targets } from '../world/actual-state.ts';
import type { World } from '../world/world.ts';
import { differences } from './differences.ts';

/** From a machine's end until a pass has seen its volume free. */
const TIME_TO_DETACH = 2 * MINUTE;

export function controlPlaneProblems(world: World, { etcd, store }: Cluster): string[] {
  const ids = inService(world, 'control-plane');
  const addresses = ids.map((id) => `${world.hosts.all.get(id)?.address} (healthy)`);
  const members = etcd.members.map((member) => (isRunning(member) && !member.isLearner ? member.name : member.address));
  const key = world.certificateKeys.versions.at(-1);
  return [
    ...differences('member', ids, members),
    ...differences(
      'target',
      addresses,
      targets(world).map(({ address, state }) => `${address} (${state})`),
    ),
    ...(isRestoring(world) ? ['the cluster is being restored'] : []),
    ...['restore', 'replace#control-plane'].flatMap((name) =>
      world.storage.records(name).length > 0 ? `a request in ${name} is open` : [],
    ),
    ...world.storage
      .records<StateRecord>('control-plane')
      .flatMap((memory) => ('instanceId' in memory ? `the ${memory.about} of ${memory.instanceId} is left over` : [])),
    ...ids.flatMap((id) =>
      REPLACE_ANNOTATION in (store.nodes.get(id)?.annotations ?? {}) ? `${id} is not replaced` : [],
    ),
    ...(key && JSON.parse(key.text).key ? ['a certificate key is not retired'] : []),
    ...volumeProblems(world),
  ];
}

/** An old volume stays until the next snapshot, or for good if `muster status` says why. */
function volumeProblems(world: World): string[] {
  const { volumes, snapshots } = world.cloud.ec2;
  const { keptVolumes = [], restored } = recovery(world) ?? {};
  const savedAt = world.bucket.newestFirst()[0]?.snapshot.takenAt ?? 0;
  const old = world.hosts
    .of('control-plane')
    // Muster may never have seen the volume of a machine that ran nothing, and then only lists it.
    .filter(({ destroyedAt = Infinity, machine }) => destroyedAt + TIME_TO_DETACH < savedAt && machine.runs.length > 0)
    .flatMap(({ etcdVolumeId = '' }) => volumes.find(etcdVolumeId) ?? [])
    .filter(({ state }) => state === 'available');
  const copies = volumes.list().filter(({ tags }) => VOLUME_TAGS.copyOf in tags);
  return [
    ...old.flatMap(({ id }) => (keptVolumes.includes(id) ? [] : `the volume ${id} is neither deleted nor kept`)),
    ...copies.map(({ id }) => `the copy ${id} is not deleted`),
    ...snapshots
      .list()
      .flatMap(({ id }) => (savedAt < (restored?.at ?? 0) ? [] : `the EBS snapshot ${id} is not deleted`)),
  ];
}
