import type { Aws } from '../../shared/clients/aws/aws.ts';
import type { Runtime } from '../../shared/controller/lambda/runtime.ts';
import { type ClusterClients, connectClusterClients } from '../../shared/nodes/state/clients.ts';
import { connectTargetGroups, type TargetGroups } from './target-groups.ts';

export interface LeaveClients extends ClusterClients {
  readonly targetGroups: TargetGroups;
}

export function connectLeave(aws: Aws, runtime: Runtime): LeaveClients {
  return { ...connectClusterClients(aws, runtime), targetGroups: connectTargetGroups(aws, runtime.clock) };
}
