/** What cuts the pause between two passes short: a change in Kubernetes, or a wake-up. */
import type { Watchable, Watched } from '../clients/kubernetes/types.ts';
import { type Clock, SECOND, sleep } from '../core/clock.ts';
import type { Lease } from './lease.ts';
import { minimumPause } from './pacing.ts';

/** A watch can break, and one that was opened before the API existed never started. */
const REOPEN_INTERVAL = 15 * SECOND;
/** Equal to the longest pause of a polling lane, which therefore never makes this extra call. */
const WAKE_POLL_INTERVAL = 3 * SECOND;

/** Any change to a kind of object, or the removal of the last of some objects, by their UIDs. */
export type Trigger = Watchable | readonly string[];

interface Watches {
  recordChange(resource: Watchable, object: Watched[Watchable], isDeleted: boolean): void;
  keepOpen(start: (resource: Watchable) => Promise<void>): void;
  /** Called as a pass begins, to forget the changes seen so far. `hasMoved` is whether the last pass made progress. */
  reset(hasMoved: boolean): void;
  /** Sleeps until the delay ends or a trigger fires, even one that fired during the pass before. */
  pause(delay: number, triggers: readonly Trigger[]): Promise<{ readonly isWoken: boolean }>;
}

export function watchesFor(resources: readonly Watchable[], clock: Clock, lease: Pick<Lease, 'wasWoken'>): Watches {
  const changed = new Set<Watchable>();
  const gone = new Set<string>();
  let onChange = (): void => undefined;
  let idleWakes = 0;
  let openedAt = Number.NEGATIVE_INFINITY;

  function hasHappened(triggers: Trigger): boolean {
    return typeof triggers === 'string' ? changed.has(triggers) : triggers.every((uid) => gone.has(uid));
  }

  async function sleepUnlessWoken(delay: number, interrupt: AbortSignal): Promise<boolean> {
    const end = clock.now() + delay;
    while (end - clock.now() > WAKE_POLL_INTERVAL) {
      await sleep(clock, WAKE_POLL_INTERVAL, interrupt);
      if (interrupt.aborted) return false;
      if (await lease.wasWoken()) return true;
    }
    await sleep(clock, end - clock.now(), interrupt);
    return false;
  }

  return {
    recordChange(resource, object, isDeleted) {
      if (changed.has(resource) && !isDeleted) return;
      changed.add(resource);
      if (isDeleted && 'uid' in object) gone.add(object.uid);
      onChange();
    },
    keepOpen(start) {
      if (clock.now() - openedAt < REOPEN_INTERVAL) return;
      // Without a watch the lane only polls, and the next pass reports an API server that is down.
      for (const resource of resources) start(resource).catch(() => undefined);
      openedAt = clock.now();
    },
    reset(hasMoved) {
      changed.clear();
      gone.clear();
      if (hasMoved) idleWakes = 0;
    },
    async pause(delay, triggers) {
      const interrupt = new AbortController();
      onChange = () => void (triggers.some(hasHappened) && interrupt.abort());
      onChange();
      const shortest = Math.min(delay, minimumPause(idleWakes));
      const [, isWoken] = await Promise.all([sleep(clock, shortest), sleepUnlessWoken(delay, interrupt.signal)]);
      idleWakes = interrupt.signal.aborted ? idleWakes + 1 : 0;
      return { isWoken };
    },
  };
}
