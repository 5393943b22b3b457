import { type Clock, sleep } from '../core/clock.ts';
import { isErrorNamed } from '../core/errors.ts';

const TRIES = 6;

/**
 * Fenced writes, renewals and wake-ups all touch the lease item. DynamoDB rejects a write that overlaps a
 * transaction in flight, and the SDK does not retry it.
 */
export async function retryOnConflict<T>(clock: Clock, call: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (tries === TRIES || !isConflict(error)) throw error;
      await sleep(clock, 10 * 2 ** tries);
    }
  }
}

function isConflict(error: unknown): boolean {
  if (isErrorNamed(error, 'TransactionConflictException')) return true;
  return isErrorNamed(error, 'TransactionCanceledException') && error.message.includes('TransactionConflict');
}

export function isConditionFailure(error: unknown): boolean {
  return isErrorNamed(error, 'TransactionCanceledException') && error.message.includes('ConditionalCheckFailed');
}
