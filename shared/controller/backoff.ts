/** An action that keeps failing is tried less and less often, whichever lane plans it. */
import { SECOND } from '../core/clock.ts';
import { type Action, actionKey } from './plan.ts';

/** Shorter than the schedule's period. Each invocation starts with no failures, and so tries everything once. */
const MAX_BACKOFF = 30 * SECOND;
/** An older failure no longer adds to the backoff. */
const FORGET_AFTER = 4 * MAX_BACKOFF;

interface Failure {
  readonly since: number;
  readonly at: number;
  readonly detail: string;
}

export interface Backoff {
  /** Returns the action's last error while it is backing off. */
  errorDuringBackoff(action: Action, now: number): string | undefined;
  failed(action: Action, now: number, detail: string): void;
  succeeded(action: Action): void;
}

export function createBackoff(): Backoff {
  const failures = new Map<string, Failure>();
  return {
    errorDuringBackoff(action, now) {
      const failure = failures.get(actionKey(action));
      return failure && !action.hasOwnBackoff && now < retryAt(failure) ? failure.detail : undefined;
    },
    failed(action, now, detail) {
      const last = failures.get(actionKey(action));
      const since = last && now - last.at < FORGET_AFTER ? last.since : now;
      failures.set(actionKey(action), { since, at: now, detail });
    },
    succeeded: (action) => void failures.delete(actionKey(action)),
  };
}

/** The delay is half as long as the action has been failing, so the first failure is retried at once. */
function retryAt({ since, at }: Failure): number {
  return at + Math.min((at - since) / 2, MAX_BACKOFF);
}
