import type { Aws } from '../../shared/clients/aws.ts';
import { connectStack, type Stack } from '../../shared/clients/stack.ts';
import { type ClusterAccess, connectCluster } from '../../shared/fleet/access.ts';
import type { Pass } from '../../shared/lane/lane.ts';
import type { Runtime } from '../../shared/lane/runtime.ts';
import { connectHelm, type Helm } from './helm.ts';
import { type Inventories, inventoriesIn } from './inventory.ts';
import { connectObjects, type Objects } from './objects.ts';
import { connectRest } from './rest.ts';

export interface AddonsClients extends ClusterAccess {
  readonly helm: Helm;
  readonly objects: Objects;
  readonly stack: Stack;
  inventories(host: string): Inventories;
}

export type Context = Pass & AddonsClients;

export function connectAddons(aws: Aws, runtime: Runtime): AddonsClients {
  const cluster = connectCluster(aws, runtime);
  const stackId = runtime.environment('MUSTER_STACK_ID');
  return {
    ...cluster,
    helm: connectHelm(cluster.identity, aws.cutoff),
    objects: connectObjects((server) => connectRest(server, cluster.identity, aws.cutoff), runtime.clock),
    stack: connectStack(aws, stackId),
    inventories: (host) => inventoriesIn(cluster.kubernetes(host), stackId),
  };
}
