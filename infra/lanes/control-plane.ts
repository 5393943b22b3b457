import { Stack } from 'aws-cdk-lib';
import { AUDIT_LOG_PREFIX, BUCKET_FILES } from '../../shared/store/bucket.ts';
import { volumeCopyGrants, volumeDeletionGrants } from '../lambda/etcd-volume-grants.ts';
import { allow, commandGrants, imageGrants, lifecycleGrants, replicaKeyGrants, tagCondition } from '../permissions.ts';
import type { LaneSetup } from './lane-config.ts';

const SIZING = [
  'AttachInstances',
  'ExitStandby',
  'ResumeProcesses',
  'SuspendProcesses',
  'SetDesiredCapacity',
  'SetInstanceProtection',
  'TerminateInstanceInAutoScalingGroup',
  'UpdateAutoScalingGroup',
];

export const controlPlane: LaneSetup = (on) => ({
  variables: {
    MUSTER_STACK_ID: Stack.of(on.scope).stackId,
    MUSTER_PREPARE_DOCUMENT: on.documents.prepare,
    MUSTER_JOIN_DOCUMENT: on.documents.join,
    MUSTER_INIT_DOCUMENT: on.documents.init,
    MUSTER_SHUTDOWN_DOCUMENT: on.documents.shutdown,
    MUSTER_AUDIT_DOCUMENT: on.documents.audit,
    MUSTER_HALT_DOCUMENT: on.documents.halt,
    MUSTER_SALVAGE_DOCUMENT: on.documents.salvage,
    MUSTER_RESTORE_DOCUMENT: on.documents.restore,
    MUSTER_BUCKET: on.store.bucket.bucketName,
    MUSTER_TARGET_GROUP: on.targetGroupArn,
    MUSTER_AUTHORITIES_SECRET: on.store.authoritiesArn,
    MUSTER_SIGNING_KEYS_SECRET: on.store.signingKeysArn,
    MUSTER_CERTIFICATE_KEY_SECRET: on.store.certificateKeyArn,
  },
  grants: [
    ...lifecycleGrants(on, 'control-plane', SIZING),
    ...commandGrants(on, 'control-plane', [
      'prepare',
      'init',
      'join',
      'shutdown',
      'audit',
      'halt',
      'salvage',
      'restore',
    ]),
    ...imageGrants(on, 'control-plane'),
    ...volumeCopyGrants(on.scope, on.cluster),
    ...volumeDeletionGrants(on.scope, on.cluster),
    allow(
      on.store.authoritiesArn,
      'secretsmanager:DescribeSecret',
      'secretsmanager:GetSecretValue',
      'secretsmanager:PutSecretValue',
      'secretsmanager:UpdateSecretVersionStage',
    ),
    ...replicaKeyGrants(on.store.replica),
    allow(on.store.signingKeysArn, 'secretsmanager:PutSecretValue'),
    allow(on.store.certificateKeyArn, 'secretsmanager:GetSecretValue', 'secretsmanager:PutSecretValue'),
    allow(on.targetGroupArn, 'elasticloadbalancing:RegisterTargets', 'elasticloadbalancing:DeregisterTargets'),
    // Elastic Load Balancing asks these of whoever registers a target.
    allow('*', 'ec2:DescribeInternetGateways', 'ec2:DescribeSubnets', 'ec2:DescribeVpcs'),
    allow(
      '*',
      'autoscaling:DescribeWarmPool',
      'elasticloadbalancing:DescribeTargetHealth',
      'ec2:DescribeInstanceStatus',
    ),
    {
      ...allow(
        Stack.of(on.scope).formatArn({ service: 'ec2', resource: 'instance', resourceName: '*' }),
        'ec2:StartInstances',
        'ec2:RebootInstances',
      ),
      ...tagCondition('ec2:ResourceTag', on.cluster, 'control-plane'),
    },
    allow(on.store.bucket.arnForObjects(BUCKET_FILES.cluster), 's3:GetObject', 's3:PutObject'),
    // Machines use these, through addresses that this function signs.
    ...on.store.snapshotGrants('GetObject', 'PutObject'),
    allow(on.store.bucket.arnForObjects(`${AUDIT_LOG_PREFIX}*`), 's3:PutObject'),
  ],
  events: {
    InstanceStopped: {
      source: ['aws.ec2'],
      detailType: ['EC2 Instance State-change Notification'],
      detail: { state: ['stopped'] },
    },
  },
  wakes: ['addons', 'join', 'backup', 'reconcile'],
});
