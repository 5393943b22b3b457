import { DynamoDBClient, GetItemCommand, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { isErrorNamed } from '../../core/errors.ts';
import { type Aws, senderFor } from './aws.ts';
import { attributesOf, type Fence, type LeaseName, leaseKey } from './table.ts';

/** Each change is one conditional write. `acquire` and `renew` return the wake count, or undefined if refused. */
export interface Leases {
  acquire(fence: Fence, now: number, until: number): Promise<number | undefined>;
  renew(fence: Fence, until: number): Promise<number | undefined>;
  /** Returns false when nobody holds the lease. */
  countWake(lane: LeaseName): Promise<boolean>;
  /** Returns false when the lane has been woken since `wakes` was read. */
  release(fence: Fence, wakes: number): Promise<boolean>;
  isHeld(lane: LeaseName, now: number): Promise<boolean>;
}

const LEASE_FORMAT = 1;

export function connectLeases(aws: Aws, TableName: string): Leases {
  const send = senderFor(aws, DynamoDBClient);

  async function update(
    lane: LeaseName,
    change: { set: string; when: string; values: Record<string, string | number> },
  ): Promise<number | undefined> {
    const command = new UpdateItemCommand({
      TableName,
      Key: attributesOf(leaseKey(lane)),
      UpdateExpression: change.set,
      ConditionExpression: change.when,
      ExpressionAttributeNames: change.set.includes('#format') ? { '#format': 'format' } : undefined,
      ExpressionAttributeValues: Object.fromEntries(
        Object.entries(change.values).map(([name, value]) => [
          `:${name}`,
          typeof value === 'string' ? { S: value } : { N: String(value) },
        ]),
      ),
      ReturnValues: 'ALL_NEW',
    });
    try {
      const { Attributes } = await send(command);
      return Number(Attributes?.wakes?.N);
    } catch (error) {
      if (isErrorNamed(error, 'ConditionalCheckFailedException')) return undefined;
      throw error;
    }
  }

  return {
    acquire: ({ lane, holder }, now, until) =>
      update(lane, {
        set: 'SET holder = :holder, heldUntil = :until, #format = :format ADD wakes :one',
        when: 'attribute_not_exists(holder) OR holder = :holder OR heldUntil < :now',
        values: { holder, until, now, one: 1, format: LEASE_FORMAT },
      }),
    renew: ({ lane, holder }, until) =>
      update(lane, { set: 'SET heldUntil = :until', when: 'holder = :holder', values: { holder, until } }),
    countWake: async (lane) =>
      (await update(lane, { set: 'ADD wakes :one', when: 'attribute_exists(holder)', values: { one: 1 } })) !==
      undefined,
    async release({ lane, holder }, wakes) {
      const when = 'holder = :holder AND wakes = :wakes';
      return (await update(lane, { set: 'REMOVE holder, heldUntil', when, values: { holder, wakes } })) !== undefined;
    },
    async isHeld(lane, now) {
      const Key = attributesOf(leaseKey(lane));
      const { Item } = await send(new GetItemCommand({ TableName, Key, ConsistentRead: true }));
      return Number(Item?.heldUntil?.N ?? 0) >= now;
    },
  };
}
