import type { Aws } from '../../shared/clients/aws/aws.ts';
import { connectStack, type Stack } from '../../shared/clients/aws/stack.ts';
import type { Runtime } from '../../shared/controller/lambda/runtime.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { type ClusterAccess, connectCluster } from '../../shared/nodes/state/cluster-access.ts';
import { connectHelm, type Helm } from './helm/helm.ts';
import { connectInventories, type InventorySecrets } from './inventory-secrets.ts';
import { connectObjects, type ObjectClient } from './objects/objects.ts';
import { connectRest } from './objects/rest.ts';

export interface AddonsClients extends ClusterAccess {
  readonly helm: Helm;
  readonly objects: ObjectClient;
  readonly stack: Stack;
  inventorySecrets(host: string): InventorySecrets;
}

export type Context = Pass & AddonsClients;

export function connectAddons(aws: Aws, runtime: Runtime): AddonsClients {
  const cluster = connectCluster(aws, runtime);
  const stackId = runtime.environment('MUSTER_STACK_ID');
  return {
    ...cluster,
    helm: connectHelm(cluster.identity, aws.withTimeout),
    objects: connectObjects((server) => connectRest(server, cluster.identity, aws.withTimeout), runtime.clock),
    stack: connectStack(aws, stackId),
    inventorySecrets: (host) => connectInventories(cluster.kubernetes(host), stackId),
  };
}
