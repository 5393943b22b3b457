import { arn } from '../../cloud/account.ts';
import { alreadyExists } from '../../cloud/errors.ts';
import { queueArn, queueUrl } from '../../services/moto-access.ts';
import type { Services } from '../../services/services.ts';
import { noOpType, type Physical, type ResourceTypes } from '../resource-type.ts';
import type { Properties } from '../template.ts';

export function storageTypes({ moto, endpoint, partitionKeys, cloud: { parameters } }: Services): ResourceTypes {
  async function putParameter(id: string, { Value, DataType = 'text' }: Properties): Promise<Physical> {
    const value = String(Value);
    if (!(await parameters.put(id, { value, dataType: String(DataType) }))) throw new Error(`${id} did not stabilize`);
    return { id, attributes: { Value: value } };
  }

  /** The regions of each secret's replicas, by its ARN. */
  const replicas = new Map<string, string[]>();

  async function replicateSecret(SecretId: string, { ReplicaRegions = [] }: Properties): Promise<Physical> {
    const wanted = (ReplicaRegions as { Region: string }[]).map(({ Region }) => Region);
    const before = replicas.get(SecretId) ?? [];
    const RemoveReplicaRegions = before.filter((region) => !wanted.includes(region));
    const AddReplicaRegions = wanted.filter((region) => !before.includes(region)).map((Region) => ({ Region }));
    if (AddReplicaRegions.length > 0)
      await moto.call('secretsmanager', 'ReplicateSecretToRegions', { SecretId, AddReplicaRegions });
    if (RemoveReplicaRegions.length > 0)
      await moto.call('secretsmanager', 'RemoveRegionsFromReplication', { SecretId, RemoveReplicaRegions });
    replicas.set(SecretId, wanted);
    return { id: SecretId };
  }

  return {
    'AWS::DynamoDB::Table': {
      properties: [
        ...['TableName', 'KeySchema', 'AttributeDefinitions', 'BillingMode', 'ProvisionedThroughput'],
        ...['TimeToLiveSpecification', 'PointInTimeRecoverySpecification', 'Tags'],
      ],
      replacedBy: ['TableName', 'KeySchema'],
      async create(table, { newName }) {
        const { KeySchema, AttributeDefinitions, BillingMode, ProvisionedThroughput } = table;
        const TableName = String(table.TableName ?? newName());
        const input = { TableName, KeySchema, AttributeDefinitions, BillingMode, ProvisionedThroughput };
        await moto.call('dynamodb', 'CreateTable', input);
        const [{ AttributeName }] = KeySchema as [{ AttributeName: string }];
        partitionKeys.set(TableName, AttributeName);
        return { id: TableName, attributes: { Arn: arn('dynamodb', `table/${TableName}`) } };
      },
      update: (physical) => physical,
      delete: ({ id }) => moto.call('dynamodb', 'DeleteTable', { TableName: id }),
    },
    'AWS::SecretsManager::Secret': {
      properties: ['Name', 'Description', 'SecretString', 'ReplicaRegions', 'Tags'],
      replacedBy: ['Name'],
      async create({ Name, Description, SecretString, ReplicaRegions }, { newName }) {
        const { ARN } = await moto.call<{ ARN: string }>('secretsmanager', 'CreateSecret', {
          Name: Name ?? newName(),
          Description,
          SecretString,
        });
        return replicateSecret(ARN, { ReplicaRegions });
      },
      update: ({ id }, properties) => replicateSecret(id, properties),
      async delete({ id }) {
        await replicateSecret(id, {});
        await moto.call('secretsmanager', 'DeleteSecret', { SecretId: id, ForceDeleteWithoutRecovery: true });
      },
    },
    // The lab has one account, and Muster's policy is for another.
    'AWS::SecretsManager::ResourcePolicy': noOpType(['SecretId', 'ResourcePolicy', 'BlockPublicPolicy']),
    'AWS::SQS::Queue': {
      properties: [
        'QueueName',
        'VisibilityTimeout',
        'MessageRetentionPeriod',
        'RedrivePolicy',
        'SqsManagedSseEnabled',
        'Tags',
      ],
      replacedBy: ['QueueName'],
      async create(queue, { newName }) {
        const QueueName = String(queue.QueueName ?? newName());
        await moto.call('sqs', 'CreateQueue', { QueueName, Attributes: attributesOf(queue) });
        const id = queueUrl(endpoint, QueueName);
        return { id, attributes: { Arn: queueArn(id), QueueName } };
      },
      async update(physical, queue) {
        await moto.call('sqs', 'SetQueueAttributes', { QueueUrl: physical.id, Attributes: attributesOf(queue) });
        return physical;
      },
      delete: ({ id }) => moto.call('sqs', 'DeleteQueue', { QueueUrl: id }),
    },
    'AWS::SSM::Parameter': {
      properties: ['Name', 'Type', 'DataType', 'Value', 'Description', 'Tags'],
      replacedBy: ['Name'],
      create(properties, { newName }) {
        const id = String(properties.Name ?? newName());
        if (parameters.get(id)) throw alreadyExists(id);
        return putParameter(id, properties);
      },
      update: ({ id }, properties) => putParameter(id, properties),
      delete: ({ id }) => parameters.delete(id),
    },
    'AWS::Logs::LogGroup': {
      ...noOpType(['RetentionInDays', 'Tags']),
      create(_group, { newName }) {
        const id = newName();
        return { id, attributes: { Arn: arn('logs', `log-group:${id}:*`) } };
      },
    },
    'AWS::CDK::Metadata': noOpType(['Analytics']),
  };
}

function attributesOf({ Tags: _tags, QueueName: _name, ...queue }: Properties): Record<string, string> {
  return Object.fromEntries(Object.entries(queue).map(([name, value]) => [name, JSON.stringify(value)]));
}
