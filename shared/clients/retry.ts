import { type Clock, SECOND, sleep } from '../core/clock.ts';
import { isErrorNamed } from '../core/errors.ts';
import type { Aws } from './aws/aws.ts';

/** Each pause is a second longer than the last, so these take 10 and 105 seconds. */
const TRIES = 5;
const TRIES_TO_PROPAGATE = 15;

type Retries = { readonly tries?: number; isRetryable?(error: unknown): boolean };

/** CloudFormation asks once and takes any failure as final, so transient errors are retried here. */
export async function withRetries<T>(clock: Clock, call: () => Promise<T>, retries: Retries = {}): Promise<T> {
  const { tries = TRIES, isRetryable = () => true } = retries;
  for (let count = 1; ; count++) {
    try {
      return await call();
    } catch (error) {
      if (count === tries || !isRetryable(error)) throw error;
      await sleep(clock, count * SECOND);
    }
  }
}

/** For a call that needs what was just written to Secrets Manager, which is eventually consistent. */
export function retryUntilVisible<T>(clock: Clock, call: () => Promise<T>): Promise<T> {
  return withRetries(clock, call, { tries: TRIES_TO_PROPAGATE });
}

/** IAM is eventually consistent too, and the stack has only just made this function's policies. */
export function withIamRetries({ client, withTimeout }: Aws, clock: Clock): Aws {
  const isRetryable = (error: unknown): boolean =>
    isErrorNamed(error, 'AccessDenied', 'AccessDeniedException', 'UnauthorizedOperation');
  return { client, withTimeout: (call, limit) => withRetries(clock, () => withTimeout(call, limit), { isRetryable }) };
}
