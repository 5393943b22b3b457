import { Duration, Fn, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as sns from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { parseDuration } from '../../shared/core/duration.ts';
import type { GroupSettings } from '../../shared/spec/schema/settings.ts';
import { KubeadmCluster } from '../cluster.ts';
import { importSubnet, newVpc } from '../network/vpc.ts';
import type { ControlPlaneOptions, KubeadmClusterProps, NodeGroupOptions, PlacementOptions } from '../props.ts';
import type { Config } from './schema.ts';

/** The stack that `cluster.yaml` describes. */
export function stackFromConfig(scope: Construct, config: Config): Stack {
  const {
    apiVersion: _,
    name,
    vpc,
    controlPlane,
    nodeGroups = {},
    timers = {},
    access = [],
    addons,
    ...plain
  } = config;
  const { alarmTopic, ...monitoring } = config.monitoring ?? {};
  const stack = new Stack(scope, `muster-${name}`, { description: `The Kubernetes cluster ${name}, run by Muster` });
  const where = vpcProps(stack, vpc);
  const cluster = new KubeadmCluster(stack, 'Cluster', {
    ...plain,
    ...where,
    clusterName: name,
    monitoring: {
      ...monitoring,
      alarmTopic: alarmTopic ? sns.Topic.fromTopicArn(stack, 'AlarmTopic', alarmTopic) : undefined,
    },
    controlPlane: controlPlane && toOptions(controlPlane),
    timers: Object.fromEntries(Object.entries(timers).map(([key, text]) => [key, toDuration(text)])),
  });
  const { subnets } = cluster.vpc.selectSubnets(where.vpcSubnets);
  for (const [group, options] of Object.entries(nodeGroups)) {
    const placement = toPlacement(new Construct(stack, `SubnetsOf-${group}`), subnets, options);
    cluster.addNodeGroup(group, { ...toOptions(options), ...placement });
  }
  for (const { role, ...options } of access) {
    cluster.grantAccess(iam.Role.fromRoleArn(stack, `Role ${role}`, role), options);
  }
  declareAddons(cluster, addons);
  return stack;
}

function toOptions(settings: GroupSettings): NodeGroupOptions & ControlPlaneOptions {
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

function toDuration(text: string | undefined): Duration | undefined {
  return text === undefined ? undefined : Duration.millis(parseDuration(text));
}

/** A given VPC is taken as it is described, so that synthesis needs no account. */
function vpcProps(stack: Stack, vpc: Config['vpc'] = {}): Pick<KubeadmClusterProps, 'vpc' | 'vpcSubnets'> {
  if (!vpc.id) return { vpc: newVpc(stack, 'Vpc', vpc) };
  const subnets = (vpc.subnets ?? []).map((subnetId) => importSubnet(stack, subnetId));
  const attributes = { vpcId: vpc.id, vpcCidrBlock: vpc.cidr, availabilityZones: [Fn.select(0, Fn.getAzs())] };
  return { vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', attributes), vpcSubnets: { subnets } };
}

function declareAddons(cluster: KubeadmCluster, addons: Config['addons'] = {}): void {
  for (const [id, { helmChart, manifest, serviceAccount }] of Object.entries(addons)) {
    if (helmChart) cluster.addHelmChart(id, helmChart);
    if (manifest) cluster.addManifest(id, ...manifest);
    if (!serviceAccount) continue;
    const { statements = [], managedPolicyArns = [], ...options } = serviceAccount;
    const { role } = cluster.addServiceAccount(id, options);
    for (const statement of statements) role.addToPrincipalPolicy(iam.PolicyStatement.fromJson(statement));
    for (const [index, arn] of managedPolicyArns.entries()) {
      role.addManagedPolicy(iam.ManagedPolicy.fromManagedPolicyArn(role, `Managed${index}`, arn));
    }
  }
}
