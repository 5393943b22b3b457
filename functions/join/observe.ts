import type { Instance } from '../../shared/clients/aws/auto-scaling.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { isUnknown, type Observed, observe } from '../../shared/core/observed.ts';
import type { JoinClients } from '../../shared/nodes/join/clients.ts';
import { observeArrivals } from '../../shared/nodes/join/observe.ts';
import type { Arrivals } from '../../shared/nodes/join/world.ts';
import { type Fleet, observeApi, observeFleet } from '../../shared/nodes/state/cluster-state.ts';
import type { AddonRecord } from '../../shared/store/table/addons.ts';
import { addons } from '../../shared/store/table/addons.ts';
import { readStaleWorkers } from './rejoin.ts';

export interface WorkerArrivals extends Fleet, Arrivals {
  /** Absent until the addons lane has tried the network's chart. */
  readonly network: Observed<AddonRecord | undefined>;
  /** Whether any Node is Ready, which shows that there is a network. */
  readonly isAnyNodeReady: Observed<boolean>;
  readonly staleWorkers: readonly Instance[];
}

export type JoinSnapshot = Observed<WorkerArrivals>;

export async function observeJoin(context: Pass & JoinClients): Promise<JoinSnapshot> {
  const { spec, table } = context;
  const fleet = await observeFleet(context);
  if (isUnknown(fleet)) return fleet;
  const kubernetes = context.kubernetes(spec.apiHost);
  const release = spec.network?.release;
  const [nodes, network] = await Promise.all([
    observeApi(fleet, () => kubernetes.nodes()),
    release === undefined ? undefined : observe('The table', () => addons.get(table, release)),
  ]);
  const arrivals = await observeArrivals(context, { role: 'worker', fleet, kubernetes, nodes });
  if (isUnknown(arrivals)) return arrivals;
  const staleWorkers = await observe('The table', () => readStaleWorkers(context, fleet, nodes));
  if (isUnknown(staleWorkers)) return staleWorkers;
  const isAnyNodeReady = isUnknown(nodes) ? nodes : nodes.some((node) => node.isReady);
  return { ...fleet, ...arrivals, network, isAnyNodeReady, staleWorkers };
}
