/** Events on their way to a queue. A burst goes in batches, one at a time, so that it does not starve moto's table. */
import { queueUrl } from './moto-access.ts';
import { type Services, wakePollers } from './services.ts';

const BATCH = 10;

export function createOutbox(services: Services): (queueArn: string, body: string) => Promise<void> {
  const waiting = new Map<string, string[]>();

  return async (queueArn, body) => {
    const underWay = waiting.get(queueArn);
    if (underWay) return void underWay.push(body);
    const QueueUrl = queueUrl(services.endpoint, queueArn);
    const bodies = [body];
    waiting.set(queueArn, bodies);
    try {
      while (bodies.length > 0) {
        const Entries = bodies.splice(0, BATCH).map((MessageBody, index) => ({ Id: String(index), MessageBody }));
        await services.moto.call('sqs', 'SendMessageBatch', { QueueUrl, Entries });
        wakePollers(services, queueArn);
      }
    } finally {
      waiting.delete(queueArn);
    }
  };
}
