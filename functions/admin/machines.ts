import { EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { type Aws, senderFor } from '../../shared/clients/aws/aws.ts';
import { connectEc2 } from '../../shared/clients/aws/ec2.ts';

/** Includes stopped instances, since they can be started, and instances that are in no group. */
export async function machinesOf(aws: Aws, cluster: string): Promise<string[]> {
  return (await connectEc2(aws).machinesOf(cluster)).map(({ id }) => id);
}

/** Nodes that were detached from their groups. The security group tells this stack's from an earlier one's. */
export function detachedMachines(aws: Aws, { cluster, securityGroupIds: own = [] }: Owner): ResourceDeleter {
  return {
    list: async () =>
      (await connectEc2(aws).machinesOf(cluster))
        .filter(({ isDetached, securityGroupIds }) => isDetached && securityGroupIds.some((id) => own.includes(id)))
        .map(({ id }) => id),
    remove: (id) => senderFor(aws, EC2Client)(new TerminateInstancesCommand({ InstanceIds: [id] })),
  };
}

/** Lists and deletes AWS resources of one kind, by id or ARN. */
export interface ResourceDeleter {
  list(): Promise<string[]>;
  remove(id: string): Promise<unknown>;
}

export interface Owner {
  readonly cluster: string;
  readonly vpcId: string;
  /** The stack's own security groups, whose rules may refer to those that the load balancer controller made. */
  readonly securityGroupIds?: readonly string[];
}
