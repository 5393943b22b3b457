/** Policy statements for the functions. Each function may make the calls in its code, and no others. */
import { ArnFormat, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { imageParameter, type Role, TAGS, ubuntuParameter } from '../shared/core/names.ts';
import type { Grant } from './cdk/nag.ts';
import { readTable } from './lambda/table-grants.ts';
import type { ScriptName } from './ssm-documents.ts';
import type { Store } from './store.ts';

export interface GrantContext {
  readonly scope: Construct;
  readonly cluster: string;
  readonly store: Store;
  readonly documents: Readonly<Record<ScriptName, string>>;
  readonly targetGroupArn: string;
}

export const allow = (resource: string, ...actions: string[]): Grant => ({ actions, resources: [resource] });
/** Secrets Manager asks these of whoever writes the authorities, if their replica has a key of the user's own. */
export const replicaKeyGrants = (replica: Store['replica']): Grant[] =>
  replica?.kmsKey ? [allow(replica.kmsKey, 'kms:Decrypt', 'kms:Encrypt', 'kms:GenerateDataKey')] : [];
export const readSigningKeys = (store: Store): Grant => allow(store.signingKeysArn, 'secretsmanager:GetSecretValue');
export const readStack = (scope: Construct): Grant => allow(Stack.of(scope).stackId, 'cloudformation:DescribeStacks');
/** Any stack may declare an add-on. */
export const readAnyStack = (scope: Construct): Grant =>
  allow(Stack.of(scope).formatArn({ service: 'cloudformation', resource: 'stack/*' }), 'cloudformation:DescribeStacks');
/** What Lambda needs to read a queue. CDK's event source would grant more. */
export const POLLING = ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'];
export const describeInstances = allow('*', 'autoscaling:DescribeAutoScalingGroups', 'ec2:DescribeInstances');

/** Groups are named by their tags: a policy that referred to one could not exist before its first instance. */
export function groupGrant(
  { scope, cluster }: Pick<GrantContext, 'scope' | 'cluster'>,
  role: Role,
  actions: readonly string[],
): Grant {
  const groups = Stack.of(scope).formatArn({
    service: 'autoscaling',
    resource: 'autoScalingGroup',
    resourceName: '*',
    arnFormat: ArnFormat.COLON_RESOURCE_NAME,
  });
  return {
    ...allow(groups, ...actions.map((action) => `autoscaling:${action}`)),
    ...tagCondition('autoscaling:ResourceTag', cluster, role),
  };
}

export function lifecycleGrants(on: GrantContext, role: Role, more: readonly string[]): Grant[] {
  return [
    readTable(on.store, 'BatchGetItem'),
    readStack(on.scope),
    describeInstances,
    groupGrant(on, role, ['CompleteLifecycleAction', 'RecordLifecycleActionHeartbeat', ...more]),
  ];
}

export function commandGrants(
  { scope, cluster, documents }: GrantContext,
  role: Role,
  scripts: readonly ScriptName[],
): Grant[] {
  const arn = (service: string, resource: string, resourceName: string): string =>
    Stack.of(scope).formatArn({ service, resource, resourceName });
  return [
    { actions: ['ssm:SendCommand'], resources: scripts.map((script) => arn('ssm', 'document', documents[script])) },
    { ...allow(arn('ec2', 'instance', '*'), 'ssm:SendCommand'), ...tagCondition('ssm:resourceTag', cluster, role) },
    allow('*', 'ssm:DescribeInstanceInformation', 'ssm:ListCommandInvocations'),
  ];
}

export function imageParametersArn(scope: Construct, cluster: string, role: Role): string {
  const resource = `parameter${imageParameter(cluster, { role, name: '*' })}`;
  return Stack.of(scope).formatArn({ service: 'ssm', resource });
}

export function imageGrants({ scope, cluster }: GrantContext, role: Role): Grant[] {
  return [
    allow(imageParametersArn(scope, cluster, role), 'ssm:GetParameter', 'ssm:PutParameter'),
    // Systems Manager asks this of whoever writes an image.
    allow('*', 'ec2:DescribeImages'),
    readNewestBuild(scope),
  ];
}

/** A public parameter belongs to no account. */
export function readNewestBuild(scope: Construct): Grant {
  const resource = `parameter${ubuntuParameter('current', '*')}`;
  return allow(Stack.of(scope).formatArn({ service: 'ssm', account: '', resource }), 'ssm:GetParameter');
}

export function tagCondition(prefix: string, cluster: string, role: Role): Grant {
  return { conditions: { StringEquals: { [`${prefix}/${TAGS.cluster}`]: cluster, [`${prefix}/${TAGS.role}`]: role } } };
}

/** The SSM agent's needs, and pulls from ECR. AWS's managed policy for the agent would also let a node read every parameter. */
export const NODE_GRANT = allow(
  '*',
  'ssm:UpdateInstanceInformation',
  'ssmmessages:CreateControlChannel',
  'ssmmessages:CreateDataChannel',
  'ssmmessages:OpenControlChannel',
  'ssmmessages:OpenDataChannel',
  'ec2messages:AcknowledgeMessage',
  'ec2messages:DeleteMessage',
  'ec2messages:FailMessage',
  'ec2messages:GetEndpoint',
  'ec2messages:GetMessages',
  'ec2messages:SendReply',
  'ecr:GetAuthorizationToken',
  'ecr:BatchCheckLayerAvailability',
  'ecr:BatchGetImage',
  'ecr:GetDownloadUrlForLayer',
);
