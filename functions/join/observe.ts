import type { Group, Instance } from '../../shared/clients/aws/auto-scaling.ts';
import type { Item, TableReader } from '../../shared/clients/aws/table.ts';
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

export async function observeJoin(pass: Pass & JoinClients): Promise<JoinSnapshot> {
  const { spec, autoScaling, cache } = pass;
  const table = readingOnce(pass.table);
  // The records and outcomes say how far each join is, so a list of instances that is a little old does no harm.
  const groups = (cluster: string): Promise<Group[]> => cache.reuse('groups', '', () => autoScaling.groups(cluster));
  const context = { ...pass, table, autoScaling: { ...autoScaling, groups } };
  const release = spec.network?.release;
  const [cluster, network] = await Promise.all([
    observeClusterState(context),
    release === undefined ? undefined : observe('The table', () => addonRecords.get(table, release)),
    // Saves `observeJoins` a round trip.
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

function readingOnce(table: TableReader): TableReader {
  const items = new Map<string, Promise<Item | undefined>>();
  const partitions = new Map<string, Promise<Item[]>>();
  function once<T>(answers: Map<string, T>, key: string, read: () => T): T {
    const answer = answers.get(key) ?? read();
    answers.set(key, answer);
    return answer;
  }
  return {
    ...table,
    get: (key) => once(items, `${key.partition}/${key.id}`, () => table.get(key)),
    list: (partition) => once(partitions, partition, () => table.list(partition)),
  };
}
