/** The groups of `cluster.yaml`, as the construct takes them. */
import { Duration, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { parseDuration } from '../../shared/core/duration.ts';
import type { GroupSettings } from '../../shared/spec/schema/settings.ts';
import type { KubeadmCluster } from '../cluster.ts';
import { importSubnet } from '../network/vpc.ts';
import type { ControlPlaneOptions, NodeGroupOptions, PlacementOptions } from '../props.ts';

export function declareGroups(
  cluster: KubeadmCluster,
  selection: ec2.SubnetSelection | undefined,
  groups: Readonly<Record<string, GroupSettings>>,
): void {
  const { subnets } = cluster.vpc.selectSubnets(selection);
  for (const [group, options] of Object.entries(groups)) {
    const placement = toPlacement(new Construct(Stack.of(cluster), `SubnetsOf-${group}`), subnets, options);
    cluster.addNodeGroup(group, { ...toOptions(options), ...placement, ...toImports(Stack.of(cluster), options) });
  }
}

export function toOptions(settings: GroupSettings): NodeGroupOptions & ControlPlaneOptions {
  const { instanceTypes, drainTimeout, joinDeadline, maxNodeAge, ...rest } = settings;
  const { subnets: _subnets, targetGroups: _targets, nodeRole: _role, securityGroups: _groups, ...plain } = rest;
  return {
    ...plain,
    instanceTypes: instanceTypes?.map((type) => new ec2.InstanceType(type)),
    maxNodeAge: toDuration(maxNodeAge),
    drainTimeout: toDuration(drainTimeout),
    joinDeadline: toDuration(joinDeadline),
  };
}

/** A subnet is an id, or a position among the cluster's own, which the reader has checked. */
function toPlacement(scope: Construct, own: readonly ec2.ISubnet[], settings: GroupSettings): PlacementOptions {
  const { subnets, targetGroups } = settings;
  const find = (name: string | number): ec2.ISubnet[] =>
    typeof name === 'string' ? [importSubnet(scope, name)] : own.slice(name - 1, name);
  return {
    subnets: subnets && { subnets: [...new Set(subnets)].flatMap(find) },
    targetGroups: targetGroups?.map((targetGroupArn) => ({ targetGroupArn })),
  };
}

/** Each is imported once, since groups may share it. */
function toImports(stack: Stack, { nodeRole, securityGroups }: GroupSettings): NodeGroupOptions {
  const once = <T>(id: string, make: (scope: Construct, id: string, value: string) => T): T =>
    (stack.node.tryFindChild(id) as T | undefined) ?? make(stack, id, id);
  return {
    nodeRole: nodeRole ? once(nodeRole, iam.Role.fromRoleArn) : undefined,
    securityGroups: securityGroups?.map((id) => once(id, ec2.SecurityGroup.fromSecurityGroupId)),
  };
}

export function toDuration(text: string | undefined): Duration | undefined {
  return text === undefined ? undefined : Duration.millis(parseDuration(text));
}
