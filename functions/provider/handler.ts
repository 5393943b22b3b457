/**
 * Serves the add-ons that other stacks declare. A request that must wait goes round the function's queue, since a stack
 * of many add-ons would otherwise hold every invocation that a new account may run, and stop the lanes.
 */
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { senderFor } from '../../shared/clients/aws/aws.ts';
import { connectQueues } from '../../shared/clients/aws/queues.ts';
import { connectStack, rootStackOf } from '../../shared/clients/aws/stack.ts';
import { connectTable } from '../../shared/clients/aws/table.ts';
import { timeoutsOn } from '../../shared/clients/timeout.ts';
import { respond } from '../../shared/controller/lambda/custom-resource.ts';
import { startProcess } from '../../shared/controller/lambda/process.ts';
import { connectContents } from '../../shared/store/addon-contents.ts';
import { type AddonRequest, type Provider, resume, start } from './requests.ts';

const POLL_SECONDS = 2;

const { clock, log, environment, client } = startProcess('provider');
const aws = { client, withTimeout: timeoutsOn(clock) };

const provider: Provider = {
  clock,
  table: connectTable(aws, environment('MUSTER_TABLE')),
  contents: connectContents(aws, environment('MUSTER_BUCKET')),
  clusterStack: connectStack(aws, environment('MUSTER_STACK_ID')),
  rootStackOf: (id) => rootStackOf(aws, id),
  wake: connectQueues(aws, environment),
  async checkLater(pending) {
    const message = { QueueUrl: environment('MUSTER_PROVIDER_QUEUE'), DelaySeconds: POLL_SECONDS };
    await senderFor(aws, SQSClient)(new SendMessageCommand({ ...message, MessageBody: JSON.stringify(pending) }));
  },
  respond(request, outcome) {
    const fields = { request: request.RequestType, stack: request.StackId, resource: request.LogicalResourceId };
    if (outcome.failure) log.warn(outcome.failure, fields);
    else log.info('accepted', fields);
    return respond(request, clock, outcome);
  },
};

export async function handler(event: AddonRequest | { readonly Records: readonly { body: string }[] }): Promise<void> {
  if (!('Records' in event)) return start(event, provider);
  await Promise.all(event.Records.map(({ body }) => resume(JSON.parse(body), provider)));
}
