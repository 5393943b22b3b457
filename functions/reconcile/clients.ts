import type { Aws } from '../../shared/clients/aws/aws.ts';
import { connectTargets, type Targets } from '../../shared/clients/aws/targets.ts';
import { callerOf } from '../../shared/clients/kubernetes/call.ts';
import type { Runtime } from '../../shared/controller/lambda/runtime.ts';
import { apiServer } from '../../shared/core/names.ts';
import { connectFleet, type FleetClients } from '../../shared/nodes/state/clients.ts';
import { connectResources, type Resources } from './resources/client.ts';

export interface ReconcileClients extends FleetClients {
  resources(host: string): Resources;
  targetsOf(arn: string): Targets;
}

export function connectReconcile(aws: Aws, runtime: Runtime): ReconcileClients {
  const fleet = connectFleet(aws, runtime);
  return {
    ...fleet,
    targetsOf: (arn) => connectTargets(aws, arn),
    resources: (host) => connectResources(callerOf(apiServer(host), fleet.identity, aws.cutoff)),
  };
}
