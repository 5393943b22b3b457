import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { type Environment, queueVariable } from '../../core/environment.ts';
import type { LaneName } from '../../core/names.ts';
import { type Aws, senderFor } from './aws.ts';

export type Wake = (lane: LaneName, message?: object) => Promise<void>;

export function connectQueues(aws: Aws, environment: Environment): Wake {
  const send = senderFor(aws, SQSClient);
  return async (lane, message = {}) => {
    const QueueUrl = environment(queueVariable(lane));
    await send(new SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(message) }));
  };
}
