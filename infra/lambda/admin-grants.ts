import { Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { CONTROLLER_TAG } from '../../shared/api/custom-resources.ts';
import { SNAPSHOT_PREFIX } from '../../shared/clients/snapshots/keys.ts';
import { TAGS } from '../../shared/core/names.ts';
import type { Replica, StartFrom } from '../../shared/spec/schema/backups.ts';
import { BUCKET_FILES } from '../../shared/store/bucket.ts';
import type { Grant } from '../cdk/nag.ts';
import { allow, readStack, replicaKeyGrants } from '../permissions.ts';
import type { Store } from '../store.ts';
import { volumeDeletionGrants } from './etcd-volume-grants.ts';
import { readTable, writeOwnItems } from './table-grants.ts';

const VPC_READS = [
  'Vpcs',
  'Subnets',
  'RouteTables',
  'NatGateways',
  'VpcEndpoints',
  'DhcpOptions',
  'InstanceTypeOfferings',
];
const RELEASES = [
  'CompleteLifecycleAction',
  'ResumeProcesses',
  'SetInstanceProtection',
  'TerminateInstanceInAutoScalingGroup',
];

export function creationGrants(scope: Construct, store: Store): Grant[] {
  return [
    readTable(store, 'GetItem'),
    writeOwnItems(store, 'admin', 'PutItem', 'DeleteItem'),
    allow(store.authoritiesArn, 'secretsmanager:GetSecretValue', 'secretsmanager:PutSecretValue'),
    allow(store.signingKeysArn, 'secretsmanager:PutSecretValue'),
    readStack(scope),
    allow(
      '*',
      'ec2:DescribeImages',
      'ec2:DescribeInstanceTypes',
      'elasticloadbalancing:DescribeLoadBalancers',
      'elasticloadbalancing:DescribeTags',
    ),
    { actions: ['s3:PutObject'], resources: Object.values(BUCKET_FILES).map((key) => store.bucket.arnForObjects(key)) },
  ];
}

export function vpcCheckGrants(scope: Construct, vpcId: string): Grant[] {
  // It may be another account's, and shared with this one.
  const vpc = Stack.of(scope).formatArn({ service: 'ec2', account: '*', resource: 'vpc', resourceName: vpcId });
  return [allow('*', ...VPC_READS.map((what) => `ec2:Describe${what}`)), allow(vpc, 'ec2:DescribeVpcAttribute')];
}

/** The right to learn whose snapshots another bucket holds, and to read these further keys. */
function otherBucketGrants(scope: Construct, bucket: string, ...keys: string[]): Grant[] {
  const arn = `arn:${Stack.of(scope).partition}:s3:::${bucket}`;
  const resources = [BUCKET_FILES.cluster, ...keys].map((key) => `${arn}/${key}`);
  return [allow(arn, 's3:ListBucket'), { actions: ['s3:GetObject'], resources }];
}

export function replicaGrants(scope: Construct, replica: Replica): Grant[] {
  return [...otherBucketGrants(scope, replica.bucket), ...replicaKeyGrants(replica)];
}

export function startFromGrants(scope: Construct, store: Store, { authorities, backups }: StartFrom): Grant[] {
  return [
    allow(authorities, 'secretsmanager:GetSecretValue'),
    ...otherBucketGrants(scope, backups, `${SNAPSHOT_PREFIX}*`),
    allow(store.bucket.arnForObjects(`${SNAPSHOT_PREFIX}*`), 's3:PutObject'),
    allow(store.authoritiesArn, 'secretsmanager:UpdateSecretVersionStage'),
    // The teardown's policy has this too, but is made only after the spec.
    allow('*', 'ec2:DescribeInstances'),
  ];
}

export function teardownGrants(scope: Construct, cluster: string, securityGroupIds: readonly string[]): Grant[] {
  const arn = (service: string, resource: string): string => Stack.of(scope).formatArn({ service, resource });
  const ofCluster = (tag: string, grant: Grant): Grant => ({
    ...grant,
    conditions: { StringEquals: { [`aws:ResourceTag/${tag}`]: cluster } },
  });
  const balancing = (resource: string, action: string): Grant =>
    ofCluster(CONTROLLER_TAG, allow(arn('elasticloadbalancing', resource), `elasticloadbalancing:${action}`));
  return [
    allow(
      '*',
      'autoscaling:DescribeAutoScalingGroups',
      'autoscaling:DescribeScalingActivities',
      'ec2:DescribeInstances',
      'ec2:DescribeSecurityGroupRules',
      'ec2:DescribeSecurityGroups',
      'elasticloadbalancing:DescribeTargetGroups',
    ),
    ofCluster(
      TAGS.cluster,
      allow(arn('autoscaling', 'autoScalingGroup:*'), ...RELEASES.map((action) => `autoscaling:${action}`)),
    ),
    ofCluster(TAGS.cluster, allow(arn('ec2', 'instance/*'), 'ec2:TerminateInstances')),
    ...volumeDeletionGrants(scope, cluster),
    balancing('loadbalancer/*', 'DeleteLoadBalancer'),
    balancing('targetgroup/*', 'DeleteTargetGroup'),
    ofCluster(CONTROLLER_TAG, allow(arn('ec2', 'security-group/*'), 'ec2:DeleteSecurityGroup')),
    {
      actions: ['ec2:RevokeSecurityGroupIngress'],
      resources: securityGroupIds.map((id) => arn('ec2', `security-group/${id}`)),
    },
  ];
}
