/** What cuts the pause between two passes short: a change in Kubernetes, or a wake-up. */
import type { Watchable } from '../clients/kubernetes/types.ts';
import { type Cancel, type Clock, SECOND, sleep } from '../core/clock.ts';
import type { RunnerClients } from './lane.ts';
import type { Lease } from './lease.ts';
import { minimumPause } from './pacing.ts';

/** A watch can end or hang silently, and one that was opened before the API existed never started. */
const REOPEN_INTERVAL = 15 * SECOND;
/** A watch takes a moment to start, so the one that it replaces stays open this long. */
const OVERLAP = SECOND;
/** Equal to the longest pause of a polling lane, which therefore never makes this extra call. */
const WAKE_POLL_INTERVAL = 3 * SECOND;

/** Any change to a kind of object, or the removal of the last of some objects, by their UIDs. */
export type Trigger = Watchable | readonly string[];

interface Watches {
  keepOpen(apiHost: string): void;
  /** Called as a pass begins, to forget the changes seen so far. `hasMoved` is whether the last pass made progress. */
  reset(hasMoved: boolean): void;
  /** Sleeps until the delay ends or a trigger fires, even one that fired during the pass before. */
  pause(delay: number, triggers: readonly Trigger[]): Promise<void>;
  close(): void;
}

export function watchesFor(
  resources: readonly Watchable[],
  clients: RunnerClients,
  clock: Clock,
  lease: Pick<Lease, 'wasWoken'>,
): Watches {
  const changed = new Set<Watchable>();
  const gone = new Set<string>();
  let onChange = (): void => undefined;
  let idleWakes = 0;
  let open: Cancel[] = [];
  let replaced: Cancel[] = [];
  let openedAt = Number.NEGATIVE_INFINITY;

  function closeReplaced(): void {
    for (const cancel of replaced.splice(0)) cancel();
  }

  function recordChange(resource: Watchable, removed?: string): void {
    if (changed.has(resource) && !removed) return;
    changed.add(resource);
    if (removed) gone.add(removed);
    onChange();
  }

  function hasHappened(triggers: Trigger): boolean {
    return typeof triggers === 'string' ? changed.has(triggers) : triggers.every((uid) => gone.has(uid));
  }

  async function sleepUnlessWoken(delay: number, interrupt: AbortSignal): Promise<void> {
    const end = clock.now() + delay;
    while (end - clock.now() > WAKE_POLL_INTERVAL) {
      await sleep(clock, WAKE_POLL_INTERVAL, interrupt);
      if (interrupt.aborted || (await lease.wasWoken())) return;
    }
    await sleep(clock, end - clock.now(), interrupt);
  }

  return {
    keepOpen(apiHost) {
      if (clock.now() - openedAt < REOPEN_INTERVAL) return;
      replaced = [...replaced, ...open, clock.after(OVERLAP, closeReplaced)];
      open = resources.map((resource) =>
        clients.kubernetes(apiHost).watch(resource, (removed) => recordChange(resource, removed)),
      );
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
      await Promise.all([sleep(clock, shortest), sleepUnlessWoken(delay, interrupt.signal)]);
      idleWakes = interrupt.signal.aborted ? idleWakes + 1 : 0;
    },
    close() {
      closeReplaced();
      for (const cancel of open) cancel();
    },
  };
}
