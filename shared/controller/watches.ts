/** What cuts the pause between two passes short: a change in Kubernetes, or a wake-up. */
import type { Watchable } from '../clients/kubernetes/types.ts';
import { type Cancel, type Clock, SECOND, sleep } from '../core/clock.ts';
import type { RunnerClients } from './lane.ts';
import type { Lease } from './lease.ts';
import { minimumPause } from './pacing.ts';

/** A watch can end or hang without a word, and one opened before the API existed never began. */
const REOPEN_INTERVAL = 15 * SECOND;
/** A watch takes a moment to begin, so the one before it stays for this long. */
const OVERLAP = SECOND;
/** No longer than the pause of a lane that polls, which therefore never has to ask. */
const ASK_FOR_WAKES_EVERY = 3 * SECOND;

/** Any change to a kind of object, or the removal of the last of some objects, by their UIDs. */
export type Trigger = Watchable | readonly string[];

export interface Watches {
  keepOpen(apiHost: string): void;
  /** Forgets the changes seen so far; called as a pass begins, with whether the one before it moved. */
  reset(hasMoved: boolean): void;
  /** A pause that a change to what is heeded cuts short, even one that came during the pass before it. */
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
  let retiring: Cancel[] = [];
  let openedAt = Number.NEGATIVE_INFINITY;

  function retire(): void {
    for (const cancel of retiring.splice(0)) cancel();
  }

  function notice(resource: Watchable, removed?: string): void {
    if (changed.has(resource) && !removed) return;
    changed.add(resource);
    if (removed) gone.add(removed);
    onChange();
  }

  function hasHappened(triggers: Trigger): boolean {
    return typeof triggers === 'string' ? changed.has(triggers) : triggers.every((uid) => gone.has(uid));
  }

  async function sleepUnlessWoken(delay: number, alarm: AbortSignal): Promise<void> {
    const end = clock.now() + delay;
    while (end - clock.now() > ASK_FOR_WAKES_EVERY) {
      await sleep(clock, ASK_FOR_WAKES_EVERY, alarm);
      if (alarm.aborted || (await lease.wasWoken())) return;
    }
    await sleep(clock, end - clock.now(), alarm);
  }

  return {
    keepOpen(apiHost) {
      if (clock.now() - openedAt < REOPEN_INTERVAL) return;
      retiring = [...retiring, ...open, clock.after(OVERLAP, retire)];
      open = resources.map((resource) =>
        clients.kubernetes(apiHost).watch(resource, (removed) => notice(resource, removed)),
      );
      openedAt = clock.now();
    },
    reset(hasMoved) {
      changed.clear();
      gone.clear();
      if (hasMoved) idleWakes = 0;
    },
    async pause(delay, triggers) {
      const alarm = new AbortController();
      onChange = () => void (triggers.some(hasHappened) && alarm.abort());
      onChange();
      await Promise.all([
        sleep(clock, Math.min(delay, minimumPause(idleWakes))),
        sleepUnlessWoken(delay, alarm.signal),
      ]);
      idleWakes = alarm.signal.aborted ? idleWakes + 1 : 0;
    },
    close() {
      retire();
      for (const cancel of open) cancel();
    },
  };
}
