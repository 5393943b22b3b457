/** The lease that lets only one invocation run a lane at a time. */
import { setMaxListeners } from 'node:events';
import type { Leases } from '../clients/aws/leases.ts';
import type { Fence } from '../clients/aws/table.ts';
import { timeoutsOn, type WithTimeout } from '../clients/timeout.ts';
import { type Cancel, type Clock, SECOND } from '../core/clock.ts';
import { retryOnConflict } from './conflict.ts';

const LEASE_DURATION = 30 * SECOND;
const RENEW_INTERVAL = 7 * SECOND;
/** Calls are cut off this long before another invocation could take over. */
const SAFETY_MARGIN = 5 * SECOND;

export interface Lease {
  /** Aborts when the lease is lost, about to lapse, or given up. */
  readonly signal: AbortSignal;
  /** For the holder's calls: once the lease is about to expire, it starts none and aborts those in flight. */
  readonly withTimeout: WithTimeout;
  /** False when the lane was woken meanwhile: the lease is then still held, and another pass is needed. */
  releaseUnlessWoken(): Promise<boolean>;
  /** Whether the lane was woken since the last call. If so, another pass is needed. */
  wasWoken(): Promise<boolean>;
  /** Stops renewing, and cuts off whatever is still running. */
  abandon(): void;
}

/** Takes the lease. If another invocation holds it, asks that one for another pass and returns undefined. */
export async function takeLease(leases: Leases, fence: Fence, clock: Clock): Promise<Lease | undefined> {
  for (;;) {
    const now = clock.now();
    const wakes = await retryOnConflict(clock, () => leases.acquire(fence, now, now + LEASE_DURATION));
    if (wakes !== undefined) return holdLease(leases, fence, clock, { wakes, until: now + LEASE_DURATION });
    if (await retryOnConflict(clock, () => leases.countWake(fence.lane))) return undefined;
  }
}

function holdLease(leases: Leases, fence: Fence, clock: Clock, taken: { wakes: number; until: number }): Lease {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const withTimeout = timeoutsOn(clock, controller.signal);
  let { wakes } = taken;
  let endsAt = 0;
  let cancelExpiry = scheduleExpiry(taken.until);
  let cancelRenewal = renewLater();

  function end(why: string): void {
    cancelExpiry();
    cancelRenewal();
    controller.abort(new Error(`the lane's lease ${why}`));
  }

  function scheduleExpiry(until: number): Cancel {
    endsAt = until - SAFETY_MARGIN;
    return clock.after(endsAt - clock.now(), () => end('could not be renewed'));
  }

  function renewLater(): Cancel {
    return clock.after(RENEW_INTERVAL, () => {
      cancelRenewal = renewLater();
      // One failure is harmless: there are more tries before the lease lapses.
      renew().catch(() => undefined);
    });
  }

  async function renew(): Promise<number | undefined> {
    const until = clock.now() + LEASE_DURATION;
    const count = await retryOnConflict(clock, () => leases.renew(fence, until));
    if (count === undefined) end('was lost');
    else if (!controller.signal.aborted) {
      cancelExpiry();
      cancelExpiry = scheduleExpiry(until);
    }
    return count;
  }

  return {
    signal: controller.signal,
    withTimeout(call, limit) {
      // After the process stalls, a response can be handled before the overdue timer fires.
      if (clock.now() >= endsAt) end('could not be renewed');
      return withTimeout(call, limit);
    },
    abandon: () => end('was given up'),
    async wasWoken() {
      const before = wakes;
      wakes = (await renew().catch(() => undefined)) ?? before;
      return wakes !== before || controller.signal.aborted;
    },
    async releaseUnlessWoken() {
      if (await retryOnConflict(clock, () => leases.release(fence, wakes))) return true;
      const count = await renew();
      if (count === undefined) return true;
      wakes = count;
      return false;
    },
  };
}
