/** The beginning and the end of a group's place in one of its `targetGroups`. The lanes see to the time between. */
import { connectAutoScaling, type Group } from '../../shared/clients/auto-scaling.ts';
import type { Aws } from '../../shared/clients/aws.ts';
import { connectTargets } from '../../shared/clients/targets.ts';
import { isErrorNamed } from '../../shared/errors.ts';
import type { TargetGroupProperties } from '../../shared/resources.ts';

/** Auto Scaling deregisters every instance when a target group is detached, as this deploy would have it be. */
export async function refuseAttached(aws: Aws, properties: TargetGroupProperties): Promise<void> {
  const { TargetGroupArn: arn } = properties;
  const group = await groupOf(aws, properties);
  if (!group?.targetGroupArns.includes(arn) || group.instances.length === 0) return;
  const detach = `aws autoscaling detach-load-balancer-target-groups --auto-scaling-group-name ${group.awsName} --target-group-arns ${arn}`;
  throw new Error(
    `Muster registers the nodes of group ${group.name} itself, and taking ${arn} from Auto Scaling would leave it without targets for a while. ` +
      'Register the nodes with a new target group, point the listener at that, and name it in targetGroups instead. ' +
      `To accept the gap, run "${detach}", register the nodes again, and deploy`,
  );
}

export async function deregisterGroup(aws: Aws, properties: TargetGroupProperties): Promise<void> {
  const { instances = [] } = (await groupOf(aws, properties)) ?? {};
  const targets = connectTargets(aws, properties.TargetGroupArn);
  for (const { id } of instances) {
    await targets.deregister(id).catch((error: unknown) => {
      if (!isErrorNamed(error, 'TargetGroupNotFoundException', 'InvalidTargetException')) throw error;
    });
  }
}

async function groupOf(aws: Aws, { Cluster, Group }: TargetGroupProperties): Promise<Group | undefined> {
  return (await connectAutoScaling(aws).groups(Cluster)).find(({ name }) => name === Group);
}
