import { type Clock, SECOND } from '../core/clock.ts';
import { formatDuration } from '../core/duration.ts';

export const CALL_TIMEOUT = 10 * SECOND;

/** Every outside call runs through this, so that none outlives its time limit or its lane's lease. */
export type WithTimeout = <T>(call: (signal: AbortSignal) => Promise<T>, limit?: number) => Promise<T>;

export function timeoutsOn(clock: Clock, outer?: AbortSignal): WithTimeout {
  return async (call, limit = CALL_TIMEOUT) => {
    outer?.throwIfAborted();
    const controller = new AbortController();
    let reject: (reason: unknown) => void;
    function abort(reason: unknown): void {
      // A client may be asleep between retries, where it does not look at its signal.
      reject(reason);
      controller.abort(reason);
    }
    const onOuterAbort = (): void => abort(outer?.reason);
    const cancel = clock.after(limit, () => abort(new Error(`no answer in ${formatDuration(limit)}`)));
    outer?.addEventListener('abort', onOuterAbort);
    try {
      return await new Promise((resolve, fail) => {
        reject = fail;
        call(controller.signal).then(resolve, fail);
      });
    } finally {
      cancel();
      outer?.removeEventListener('abort', onOuterAbort);
    }
  };
}
