/** Notes the IAM actions that a lane's calls would take on AWS. */
import { recordAction } from '../../../../lab/cloud/iam/used-actions.ts';
import type { Write } from '../../../../shared/clients/aws/table.ts';
import type { Call } from '../wire.ts';

/** For the services that are kept in memory, by the call or else by the service. */
const IN_MEMORY: Readonly<Record<string, string>> = {
  'table.get': 'dynamodb:GetItem',
  'table.getMany': 'dynamodb:BatchGetItem',
  'table.list': 'dynamodb:Query',
  'table.last': 'dynamodb:Query',
  leases: 'dynamodb:UpdateItem',
  queues: 'sqs:SendMessage',
  stack: 'cloudformation:DescribeStacks',
  'authorities.read': 'secretsmanager:GetSecretValue',
  'authorities.write': 'secretsmanager:PutSecretValue',
  'authorities.label': 'secretsmanager:UpdateSecretVersionStage',
  'authorities.staleReplicas': 'secretsmanager:DescribeSecret',
  'signingKeys.write': 'secretsmanager:PutSecretValue',
  'certificateKeys.read': 'secretsmanager:GetSecretValue',
  'certificateKeys.write': 'secretsmanager:PutSecretValue',
  registryLogins: 'secretsmanager:GetSecretValue',
  issuer: 's3:PutObject',
  'backupBucket.readClusterInfo': 's3:GetObject',
  'backupBucket.writeClusterInfo': 's3:PutObject',
  'snapshots.list': 's3:ListBucket',
  'snapshots.downloadAddress': 's3:GetObject',
  'snapshots.uploadAddress': 's3:PutObject',
  'archive.take': 's3:PutObject',
  'archive.replicationStatus': 's3:GetObject',
  'archive.rewrite': 's3:PutObject',
  'archive.remove': 's3:DeleteObject',
};

export function recordIamActions(call: Call): undefined {
  for (const action of actionsOf(call)) recordAction(call.process.lane, action);
}

function actionsOf({ service, name, args: [first, fence] }: Call): string[] {
  if (name === 'ssm.PutParameter') return ['ssm:PutParameter', 'ec2:DescribeImages'];
  if (/\.[A-Z]/.test(name)) return [name.replace('.', ':')];
  if (name === 'table.getMany' && (first as unknown[]).length === 0) return [];
  if (name !== 'table.write') return [IN_MEMORY[name] ?? IN_MEMORY[service] ?? []].flat();
  const writes = (first as Write[]).map((write) => ('put' in write ? 'dynamodb:PutItem' : 'dynamodb:DeleteItem'));
  return fence ? [...writes, 'dynamodb:ConditionCheckItem'] : writes;
}
