import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { coalesced } from '../../core/coalesced.ts';
import { type Environment, queueVariable } from '../../core/environment.ts';
import type { LaneName } from '../../core/names.ts';
import { type Aws, senderFor } from './aws.ts';

export type Wake = (lane: LaneName, message?: object) => Promise<void>;

export function connectQueues(aws: Aws, environment: Environment): Wake {
  const send = senderFor(aws, SQSClient);
  const wakeUps = new Map<LaneName, () => Promise<void>>();

  async function sendTo(lane: LaneName, message: object): Promise<void> {
    const QueueUrl = environment(queueVariable(lane));
    await send(new SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(message) }));
  }

  return (lane, message) => {
    if (message) return sendTo(lane, message);
    // Each message costs an invocation, and one wake-up serves all that asked before it was sent.
    const wakeUp = wakeUps.get(lane) ?? coalesced(() => sendTo(lane, {}));
    wakeUps.set(lane, wakeUp);
    return wakeUp();
  };
}
