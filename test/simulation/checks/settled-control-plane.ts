import { isRunning } from '../../../lab/light/etcd-membership.ts';
import { REPLACE_ANNOTATION } from '../../../shared/core/names.ts';
import type { StateRecord } from '../../../shared/store/table/control-plane.ts';
import type { Cluster } from '../kubernetes/etcd-contents.ts';
import { inService, isRestoring, targets } from '../world/actual-state.ts';
import type { World } from '../world/world.ts';
import { differences } from './differences.ts';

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
  ];
}
