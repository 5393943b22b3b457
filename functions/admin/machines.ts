import { EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import type { Aws } from '../../shared/clients/aws/aws.ts';
import { connectEc2 } from '../../shared/clients/aws/ec2.ts';

/** A stopped one counts, since it can be started, and so does one that no group holds. */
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
    remove: (id) =>
      aws.withTimeout((abortSignal) =>
        aws.client(EC2Client).send(new TerminateInstancesCommand({ InstanceIds: [id] }), { abortSignal }),
      ),
  };
}

/** Things of one kind, by id or ARN. */
export interface ResourceDeleter {
  list(): Promise<string[]>;
  remove(id: string): Promise<unknown>;
}

export interface Owner {
  readonly cluster: string;
  readonly vpcId: string;
  /** The stack's own groups, whose rules may name the controller's. */
  readonly securityGroupIds?: readonly string[];
}
