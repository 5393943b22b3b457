/** The groups of `cluster.yaml`, as the construct takes them. */
import { Duration, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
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
    cluster.addNodeGroup(group, { ...toOptions(options), ...placement });
  }
}

export function toOptions(settings: GroupSettings): NodeGroupOptions & ControlPlaneOptions {
  const { instanceTypes, drainTimeout, joinDeadline, maxNodeAge, subnets: _, targetGroups: __, ...plain } = settings;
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

export function toDuration(text: string | undefined): Duration | undefined {
  return text === undefined ? undefined : Duration.millis(parseDuration(text));
}
