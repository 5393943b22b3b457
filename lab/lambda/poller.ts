/** Lambda's event source mapping for a queue. */
import { SECOND, sleep, systemClock } from '../../shared/core/clock.ts';
import type { Moto } from '../services/moto.ts';

export interface Mapping {
  readonly queueUrl: string;
  readonly queueArn: string;
  readonly batchSize: number;
  readonly concurrency: number;
  /** Whether the function's role may still read the queue. */
  isAllowed(): boolean;
  /** Returns whether the function succeeded. */
  invoke(event: unknown): Promise<boolean>;
}

export interface Poller {
  readonly queueArn: string;
  /** Signals that a message was sent, so that moto needs no long poll. */
  wake(): void;
  stop(): void;
}

interface Message {
  readonly MessageId: string;
  readonly ReceiptHandle: string;
  readonly Body: string;
}

/** How soon a message that has become visible again is noticed. */
const POLL_INTERVAL = 5 * SECOND;

export function startPoller(moto: Moto, mapping: Mapping, onError: (error: unknown) => void): Poller {
  const { queueUrl: QueueUrl, queueArn } = mapping;
  let woken = new AbortController();
  let isStopped = false;
  let running = 0;

  async function deliver(messages: readonly Message[]): Promise<void> {
    const Records = messages.map(({ MessageId, ReceiptHandle, Body }) => ({
      messageId: MessageId,
      receiptHandle: ReceiptHandle,
      body: Body,
      eventSource: 'aws:sqs',
      eventSourceARN: queueArn,
    }));
    if (!(await mapping.invoke({ Records })) || isStopped) return;
    const Entries = messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    await moto.call('sqs', 'DeleteMessageBatch', { QueueUrl, Entries });
  }

  async function receive(): Promise<boolean> {
    if (running >= mapping.concurrency || !mapping.isAllowed()) return false;
    const input = { QueueUrl, MaxNumberOfMessages: mapping.batchSize };
    const { Messages = [] } = await moto.call<{ Messages?: Message[] }>('sqs', 'ReceiveMessage', input);
    if (Messages.length === 0) return false;
    running++;
    void deliver(Messages)
      .catch(report)
      .finally(() => {
        running--;
        woken.abort();
      });
    return true;
  }

  function report(error: unknown): false {
    if (!isStopped) onError(error);
    return false;
  }

  async function poll(): Promise<void> {
    while (!isStopped) {
      woken = new AbortController();
      if (!(await receive().catch(report))) await sleep(systemClock, POLL_INTERVAL, woken.signal);
    }
  }

  void poll();
  return {
    queueArn,
    wake: () => woken.abort(),
    stop() {
      isStopped = true;
      woken.abort();
    },
  };
}
