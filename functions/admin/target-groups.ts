/** Runs when a deploy adds or removes one of a group's `targetGroups`. The lanes register nodes in between. */
import type { TargetGroupProperties } from '../../shared/api/custom-resources.ts';
import { connectAutoScaling, type Group } from '../../shared/clients/aws/auto-scaling.ts';
import type { Aws } from '../../shared/clients/aws/aws.ts';
import { connectTargets } from '../../shared/clients/aws/targets.ts';
import { isErrorNamed } from '../../shared/core/errors.ts';
import type { Spec } from '../../shared/spec/spec.ts';

/** This deploy would detach the target group from Auto Scaling, which then deregisters every instance. */
export async function rejectIfAttached(aws: Aws, properties: TargetGroupProperties): Promise<void> {
  const { TargetGroupArn: arn } = properties;
  const group = await groupOf(aws, properties);
  if (!group?.targetGroupArns.includes(arn) || group.instances.length === 0) return;
  throw new Error(
    `Muster registers the nodes of group ${group.name} itself, and taking ${arn} from Auto Scaling would leave it without targets for a while. ` +
      'Register the nodes with a new target group that has a spare listener. When they are healthy there, point the real listener at it, and name it in targetGroups instead. ' +
      'To accept the gap, deploy once without this target group, and then with it',
  );
}

/** CloudFormation also deletes a resource whose creation was refused, or whose ARN is now written in another way. */
export async function deregisterGroup(aws: Aws, properties: TargetGroupProperties, spec?: Spec): Promise<void> {
  const { Group: name, TargetGroupArn: arn } = properties;
  const { instances = [], targetGroupArns } = (await groupOf(aws, properties)) ?? {};
  const wanted = spec?.groups.find((group) => group.name === name)?.targetGroups;
  if (wanted?.includes(arn) || targetGroupArns?.includes(arn)) return;
  const targets = connectTargets(aws, arn);
  for (const { id } of instances) {
    await targets.deregister(id).catch((error: unknown) => {
      if (!isErrorNamed(error, 'TargetGroupNotFoundException', 'InvalidTargetException')) throw error;
    });
  }
}

async function groupOf(aws: Aws, { Cluster, Group }: TargetGroupProperties): Promise<Group | undefined> {
  return (await connectAutoScaling(aws).groups(Cluster)).find(({ name }) => name === Group);
}
