import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { type Environment, queueVariable } from '../../core/environment.ts';
import type { LaneName } from '../../core/names.ts';
import type { Aws } from './aws.ts';
import { senderFor } from './aws.ts';

export type Wake = (lane: LaneName, message?: object) => Promise<void>;

export function connectQueues(aws: Aws, environment: Environment): Wake {
  const send = senderFor(aws, SQSClient);
  return async (lane, message = {}) => {
    const command = new SendMessageCommand({
      QueueUrl: environment(queueVariable(lane)),
      MessageBody: JSON.stringify(message),
    });
    await send(command);
  };
}
