import type { Instance } from '../../shared/clients/aws/auto-scaling.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { isUnknown, type Observed, observe } from '../../shared/core/observed.ts';
import type { JoinClients } from '../../shared/nodes/join/clients.ts';
import { observeJoins, readJoinItems } from '../../shared/nodes/join/observe.ts';
import type { Joins } from '../../shared/nodes/join/world.ts';
import { type ClusterState, observeApi, observeClusterState } from '../../shared/nodes/state/cluster-state.ts';
import { type AddonRecord, addonRecords } from '../../shared/store/table/addons.ts';
import { readStaleWorkers } from './rejoin.ts';

export interface WorkerJoins extends ClusterState, Joins {
  /** Absent until the addons lane has tried the network's chart. */
  readonly network: Observed<AddonRecord | undefined>;
  /** Whether any Node is Ready, which shows that there is a network. */
  readonly isAnyNodeReady: Observed<boolean>;
  readonly staleWorkers: readonly Instance[];
}

export type JoinSnapshot = Observed<WorkerJoins>;

export async function observeJoin(context: Pass & JoinClients): Promise<JoinSnapshot> {
  const { spec, table } = context;
  const release = spec.network?.release;
  const [cluster, network] = await Promise.all([
    observeClusterState(context, { reuseKey: '' }),
    release === undefined ? undefined : observe('The table', () => addonRecords.get(table, release)),
    // They are cached, so this saves `observeJoins` a round trip.
    observe('The table', () => readJoinItems(table, 'worker')),
  ]);
  if (isUnknown(cluster)) return cluster;
  const kubernetes = context.kubernetes(spec.apiHost);
  const nodes = await observeApi(cluster, () => kubernetes.nodes());
  const joins = await observeJoins(context, { role: 'worker', cluster, kubernetes, nodes });
  if (isUnknown(joins)) return joins;
  const staleWorkers = await observe('The table', () => readStaleWorkers(context, cluster, nodes));
  if (isUnknown(staleWorkers)) return staleWorkers;
  const isAnyNodeReady = isUnknown(nodes) ? nodes : nodes.some((node) => node.isReady);
  return { ...cluster, ...joins, network, isAnyNodeReady, staleWorkers };
}
