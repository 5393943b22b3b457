/** What a snapshot or an etcd member's disk holds. Objects are never changed, so lists of them are copies. */

import type { EtcdCluster } from '../../../lab/light/etcd-membership.ts';
import type { Controllers, Workload } from './controllers.ts';
import type { Store } from './store.ts';

const KINDS = ['nodes', 'pods', 'budgets', 'requests', 'secrets'] as const;

export interface EtcdContents {
  readonly revision: number;
  readonly workloads: readonly Workload[];
  loadInto(cluster: Cluster): void;
}

export function etcdContentsOf({ store, controllers, etcd }: Cluster, revision: number): EtcdContents {
  const objects = KINDS.map((kind) => [kind, store[kind].list()] as const);
  const nodes = store.nodes.list();
  const manifests = [...store.manifests];
  const { hasNetwork } = store;
  const { live, history } = etcd.bytes;
  const workloads = [...controllers.workloads];
  return {
    revision,
    workloads,
    loadInto(cluster) {
      for (const [kind, items] of objects) for (const item of items) cluster.store[kind].put(item as never);
      for (const { name, createdAt } of nodes) Object.assign(cluster.store.nodes.get(name) ?? {}, { createdAt });
      for (const [name, manifest] of manifests) cluster.store.manifests.set(name, manifest);
      cluster.store.hasNetwork = hasNetwork;
      // A restore compacts, and its script clears NOSPACE.
      cluster.etcd.bytes = { live, history: 0 };
      for (const member of cluster.etcd.members) member.fileBytes = live + history;
      for (const workload of workloads) cluster.controllers.deploy(workload);
    },
  };
}

export interface Cluster {
  readonly firstNode: string;
  /** What it was restored from. */
  readonly image?: EtcdContents;
  readonly etcd: EtcdCluster;
  readonly store: Store;
  readonly controllers: Controllers;
  /** Addresses at which an API server's process runs. */
  readonly apiServers: Set<string>;
}
