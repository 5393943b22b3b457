/** What IAM is asked about a call to one of moto's services. */
import { ACCOUNT, arn } from '../cloud/account.ts';
import type { AccessRequest } from '../cloud/iam/iam.ts';
import type { MotoService } from './moto.ts';

type Item = Readonly<Record<string, Readonly<Record<string, string>>>>;

/** What concerns one table: a whole request, a step of a transaction, or an entry of a batch. */
interface TableInput {
  readonly TableName?: string;
  readonly Key?: Item;
  readonly Item?: Item;
  readonly Keys?: readonly Item[];
  readonly KeyConditionExpression?: string;
  readonly ExpressionAttributeValues?: Item;
}

export interface MotoInput extends TableInput {
  readonly RequestItems?: Record<string, TableInput | Record<string, TableInput>[]>;
  readonly TransactItems?: Record<string, TableInput>[];
  readonly QueueUrl?: string;
  readonly SecretId?: string;
}

export function queueArn(url: string): string {
  return arn('sqs', url.split('/').at(-1) ?? '');
}

/** The SDK sends a queue's calls to the host in its URL, so that host is the lab's endpoint. */
export function queueUrl(endpoint: string, nameOrArn: string): string {
  return `${endpoint}/${ACCOUNT}/${nameOrArn.split(':').at(-1)}`;
}

/** `partitionKeys` are attribute names, by table. */
export function accessesOf(
  service: MotoService,
  action: string,
  input: MotoInput,
  partitionKeys: ReadonlyMap<string, string>,
): AccessRequest[] {
  if (service === 'sqs')
    return [{ action: `sqs:${action}`, resource: input.QueueUrl ? queueArn(input.QueueUrl) : '*' }];
  if (service === 'secretsmanager') return [{ action: `secretsmanager:${action}`, resource: input.SecretId ?? '*' }];

  const onTable = (verb: string, { TableName = '*', ...part }: TableInput): AccessRequest => ({
    action: `dynamodb:${verb}`,
    resource: arn('dynamodb', `table/${TableName}`),
    context: { 'dynamodb:LeadingKeys': partitionsIn(part, partitionKeys.get(TableName) ?? '') },
  });
  // A transaction has no action of its own: each of its parts is checked.
  const parts = input.TransactItems?.flatMap((item) => Object.entries(item));
  if (parts) return parts.map(([verb, part]) => onTable(`${verb}Item`, part));
  if (!input.RequestItems) return [onTable(action, input)];
  return Object.entries(input.RequestItems).flatMap(([TableName, entry]) =>
    (Array.isArray(entry) ? entry.flatMap((write) => Object.values(write)) : [entry]).map((part) =>
      onTable(action, { ...part, TableName }),
    ),
  );
}

function partitionsIn(
  { Key, Item, Keys = [], KeyConditionExpression, ExpressionAttributeValues }: TableInput,
  attribute: string,
): string[] {
  const queried = /=\s*(:\w+)/.exec(KeyConditionExpression ?? '')?.[1] ?? '';
  const values = [...[Key, Item, ...Keys].map((item) => item?.[attribute]), ExpressionAttributeValues?.[queried]];
  return values.flatMap((value) => Object.values(value ?? {}));
}
