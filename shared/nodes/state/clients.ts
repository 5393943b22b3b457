import { type AutoScaling, connectAutoScaling } from '../../clients/aws/auto-scaling.ts';
import type { Aws } from '../../clients/aws/aws.ts';
import { connectEc2, type Ec2 } from '../../clients/aws/ec2.ts';
import { connectStack, type Stack } from '../../clients/aws/stack.ts';
import type { Runtime } from '../../controller/lambda/runtime.ts';
import { type ClusterAccess, connectCluster } from './cluster-access.ts';

/** What every lane that looks after instances needs. */
export interface ClusterClients extends ClusterAccess {
  readonly autoScaling: AutoScaling;
  readonly ec2: Ec2;
  readonly stack: Stack;
}

export function connectClusterClients(aws: Aws, runtime: Runtime): ClusterClients {
  return {
    ...connectCluster(aws, runtime),
    autoScaling: connectAutoScaling(aws),
    ec2: connectEc2(aws),
    stack: connectStack(aws, runtime.environment('MUSTER_STACK_ID')),
  };
}
