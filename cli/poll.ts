import { SECOND, sleep, systemClock } from '../shared/core/clock.ts';
import { isUnknown, observe } from '../shared/core/observed.ts';

export type Progress<T> = { readonly done: T } | { readonly message: string };

const POLL_INTERVAL = SECOND;

/** Returns undefined at the timeout. Progress goes to standard error, and a failed check is shown and retried. */
export async function pollUntilDone<T>(check: () => Promise<Progress<T>>, timeout: number): Promise<T | undefined> {
  const giveUpAt = systemClock.now() + timeout;
  let shown: string | undefined;
  for (;;) {
    const progress = await observe('The cluster', check);
    if ('done' in progress) return progress.done;
    const message = isUnknown(progress) ? progress.unknown : progress.message;
    if (message && message !== shown) console.error(message);
    shown = message;
    if (systemClock.now() >= giveUpAt) return undefined;
    await sleep(systemClock, POLL_INTERVAL);
  }
}
