/**
 * The two AWS responses that list every worker, handed from the cloud model to the real adapters as objects.
 * Writing and parsing their XML would take most of the run.
 */
import { groupShape } from '../../../lab/cloud/wire/auto-scaling/shapes.ts';
import { connectAutoScaling } from '../../../shared/clients/aws/auto-scaling.ts';
import type { Aws } from '../../../shared/clients/aws/aws.ts';
import { connectEc2 } from '../../../shared/clients/aws/ec2.ts';
import type { Alterations } from '../../simulation/world/lambda/lanes.ts';

export const withoutXml: Required<Alterations>['clients'] = (clients, { world, process, withTimeout }) => {
  function answering(service: string, action: string, respond): Aws {
    const call = { process, service, name: `${service}.${action}`, isWrite: false };
    const send = ({ input }) => world.wire.send({ ...call, args: [input] }, () => respond(world.cloud, input));
    return { client: () => ({ send }) as never, withTimeout };
  }
  const { groups } = connectAutoScaling(answering('autoscaling', 'DescribeAutoScalingGroups', describeGroups));
  const { machines } = connectEc2(answering('ec2', 'DescribeInstances', describeInstances));
  // The control plane's machines have volumes, which are left out here.
  const ec2 = process.lane === 'control-plane' ? clients.ec2 : { ...clients.ec2, machines };
  return { ...clients, autoScaling: { ...clients.autoScaling, groups }, ec2 };
};

function describeGroups({ autoScaling }, { Filters }) {
  const hasTags = ({ tags }) =>
    Filters.every(({ Name, Values }) => tags.some(({ Key, Value }) => `tag:${Key}` === Name && Values.includes(Value)));
  const AutoScalingGroups = autoScaling.groups().filter(hasTags).map(groupShape);
  for (const { LaunchTemplate } of AutoScalingGroups.flatMap((group) => [group, ...group.Instances])) {
    LaunchTemplate.Version = String(LaunchTemplate.Version);
  }
  return { AutoScalingGroups };
}

function describeInstances({ ec2 }, { Filters: [{ Values }] }) {
  const Instances = Values.flatMap((id) => ec2.instance(id) ?? []).map((instance) => ({
    InstanceId: instance.id,
    ImageId: instance.imageId,
    State: { Name: instance.state },
    Tags: Object.entries(instance.tags).map(([Key, Value]) => ({ Key, Value })),
    ...(instance.address && {
      PrivateIpAddress: instance.address,
      SubnetId: instance.subnetId,
      SecurityGroups: instance.template.securityGroupIds.map((GroupId) => ({ GroupId })),
    }),
  }));
  return { Reservations: [{ Instances }] };
}
