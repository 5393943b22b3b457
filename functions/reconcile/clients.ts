import type { Aws } from '../../shared/clients/aws/aws.ts';
import { connectTargets, type Targets } from '../../shared/clients/aws/targets.ts';
import { connectCalls } from '../../shared/clients/kubernetes/call.ts';
import type { Runtime } from '../../shared/controller/lambda/runtime.ts';
import type { Pass } from '../../shared/controller/lane.ts';
import { apiServer } from '../../shared/core/names.ts';
import { type ClusterClients, connectClusterClients } from '../../shared/nodes/state/clients.ts';
import { connectResources, type Resources } from './resources/client.ts';

export interface ReconcileClients extends ClusterClients {
  resources(host: string): Resources;
  targetsOf(arn: string): Targets;
}

export type Context = Pass & ReconcileClients;

export function connectReconcile(aws: Aws, runtime: Runtime): ReconcileClients {
  const cluster = connectClusterClients(aws, runtime);
  return {
    ...cluster,
    targetsOf: (arn) => connectTargets(aws, arn),
    resources: (host) => connectResources(connectCalls(apiServer(host), cluster.identity, aws.withTimeout)),
  };
}
