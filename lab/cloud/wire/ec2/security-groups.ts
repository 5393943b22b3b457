import { z } from 'zod';
import { arn } from '../../account.ts';
import { AwsError } from '../../errors.ts';
import type { Network } from '../../network/network.ts';
import { type Operation, operation, type Resource } from '../call.ts';
import { listOf } from '../query.ts';
import { describeCall } from './describe.ts';

const named = z.strictObject({ GroupId: z.string() });
const revoke = named.extend({ SecurityGroupRuleId: listOf(z.string()) });
const create = z.strictObject({
  VpcId: z.string(),
  GroupName: z.string(),
  GroupDescription: z.string(),
  TagSpecification: listOf(z.strictObject({ ResourceType: z.literal('security-group'), Tag: z.unknown() }), 1),
});
const permission = z.strictObject({
  IpProtocol: z.string(),
  FromPort: z.string(),
  ToPort: z.string(),
  Groups: z.tuple([named]),
});
const authorize = named.extend({ IpPermissions: listOf(permission) });

export function securityGroupCalls(network: Network): Record<string, Operation> {
  const groups = network.securityGroups;
  const resources = ({ GroupId }: z.output<typeof named>): Resource[] => [
    { arn: arn('ec2', `security-group/${GroupId}`), tags: groups.get(GroupId).tags },
  ];
  const rules = () =>
    groups
      .list()
      .flatMap(([groupId, group]) =>
        (['ingress', 'egress'] as const).flatMap((direction) =>
          [...group[direction]].map(([id, rule]) => ({ ...rule, id, groupId, isEgress: direction === 'egress' })),
        ),
      );

  return {
    CreateSecurityGroup: operation(create, ({ TagSpecification, ...group }) => ({
      groupId: network.createSecurityGroup({ ...group, Tags: TagSpecification[0]?.Tag }),
    })),
    AuthorizeSecurityGroupIngress: operation(
      authorize,
      ({ GroupId, IpPermissions }) => {
        for (const { Groups, ...traffic } of IpPermissions) {
          network.addIngress({ ...traffic, GroupId, SourceSecurityGroupId: Groups[0].GroupId });
        }
        return { return: true };
      },
      resources,
    ),
    DescribeSecurityGroups: describeCall('securityGroupInfo', () =>
      groups
        .list()
        .map(([id, { vpcId, tags }]) => ({ id, tags, filters: { 'vpc-id': vpcId }, shape: { groupId: id, vpcId } })),
    ),
    DescribeSecurityGroupRules: describeCall('securityGroupRuleSet', () =>
      rules().map(({ id, groupId, isEgress, cidr, peerGroupId }) => ({
        id: `${groupId} ${isEgress} ${id}`,
        filters: { 'group-id': groupId },
        shape: {
          securityGroupRuleId: id,
          groupId,
          isEgress,
          cidrIpv4: cidr,
          referencedGroupInfo: peerGroupId && { groupId: peerGroupId },
        },
      })),
    ),
    RevokeSecurityGroupIngress: operation(
      revoke,
      ({ GroupId, SecurityGroupRuleId: ids }) => {
        const missing = ids.find((id) => !groups.get(GroupId).ingress.has(id));
        if (missing) throw new AwsError('InvalidSecurityGroupRuleId.NotFound', `The rule '${missing}' does not exist`);
        for (const id of ids) network.remove(id);
        return { return: true };
      },
      resources,
    ),
    DeleteSecurityGroup: operation(
      named,
      ({ GroupId }) => {
        if (rules().some(({ groupId, peerGroupId }) => peerGroupId === GroupId && groupId !== GroupId)) {
          throw new AwsError('DependencyViolation', `resource ${GroupId} has a dependent object`);
        }
        network.remove(GroupId);
        return { return: true };
      },
      resources,
    ),
  };
}
