/** Faults of the network itself. They are kept by name, so that they also hold for machines that come later. */
import { PORTS, TAGS } from '../../shared/core/names.ts';
import type { Cloud } from '../cloud/cloud.ts';
import type { Functions } from '../lambda/functions.ts';
import type { Cut } from '../machines/firewall.ts';

export type Partition =
  | { readonly kind: 'cut-functions'; readonly api?: boolean }
  | { readonly kind: 'cut-member'; readonly instanceId: string };

export function cutsOf(partition: Partition, { ec2, network }: Cloud, functions: Functions): Cut[] {
  if (partition.kind === 'cut-functions') {
    const ports = partition.api ? [PORTS.etcdClient, PORTS.api] : [PORTS.etcdClient];
    const theirs = network.interfaces().filter(({ id }) => functions.all().some((each) => each.interfaceId === id));
    return theirs.flatMap(({ address }) => ports.map((port) => ({ address, port })));
  }
  const { address, tags = {} } = ec2.instance(partition.instanceId) ?? {};
  const peers = ec2
    .instances()
    .filter((other) => [TAGS.cluster, TAGS.role].every((tag) => other.tags[tag] === tags[tag]))
    .map((other) => other.address);
  return peers.flatMap((peer) => (address && peer && peer !== address ? [{ address, peer }] : []));
}
