import type { Kubernetes } from '../clients/kubernetes/types.ts';
import { timeoutsOn } from '../clients/timeout.ts';
import { MINUTE, sleep } from '../core/clock.ts';
import { pauses } from '../store/table/pauses.ts';
import { readSpec } from '../store/table/spec.ts';
import { createBackoff } from './backoff.ts';
import { createAnswers } from './cache/answers.ts';
import { createCache } from './cache/cache.ts';
import { type CachedTable, cacheItems } from './cache/items.ts';
import type { Invocation, Lane, Pass, RunnerClients } from './lane.ts';
import { type Lease, takeLease } from './lease.ts';
import { passMeasurer } from './metrics/passes.ts';
import { nextAllowedAt, nextBackoff, nextPause } from './pacing.ts';
import { runPass } from './pass.ts';
import { type Action, actionKey } from './plan.ts';
import { openReport } from './report.ts';
import { type Trigger, watchesFor } from './watches.ts';
import { fencedWriter } from './writer.ts';

/** No pass starts with less time left than the slowest action may take. */
const TIME_FOR_A_PASS = 3 * MINUTE;

/** Runs a lane's passes for as long as they make progress. Lanes themselves do not handle leases or pacing. */
export async function runLane<Clients, Snapshot, A extends Action>(
  lane: Lane<Clients, Snapshot, A>,
  invocation: Invocation<Clients>,
): Promise<void> {
  if (await lane.runJob?.(invocation)) return;
  const { clock, holder, messages } = invocation;
  const unfenced = invocation.connect(timeoutsOn(clock));
  if (lane.receive && !(await lane.receive(messages, { ...unfenced, clock }))) return;
  const fence = { lane: lane.name, holder };
  const lease = await takeLease(unfenced.leases, fence, clock);
  if (!lease) return;
  try {
    const clients = invocation.connect(lease.withTimeout);
    const table = cacheItems(clients.table, clock, lane.cachedPartitions ?? { own: [] });
    const base = { ...clients, clock, table, save: fencedWriter(table, fence, clock) };
    if (await runPasses(lane, invocation, lease, base)) return;
  } catch (error) {
    // Releasing lets the next wake-up in at once. If that fails too, the lease lapses by itself.
    await release(lease).catch(() => undefined);
    throw error;
  } finally {
    lease.abandon();
  }
  await unfenced.wake(lane.name);
}

/** Returns true when the work is finished or left to the schedule, and false when the function's time ran out. */
async function runPasses<Clients, Snapshot, A extends Action>(
  lane: Lane<Clients, Snapshot, A>,
  { clock, log, meter, endsAt, maxUncachedInstances }: Invocation<Clients>,
  lease: Lease,
  base: Pick<Pass, 'clock' | 'save'> & { readonly table: CachedTable } & RunnerClients & Clients,
): Promise<boolean> {
  const report = await openReport(lane.name, base, log);
  const measure = passMeasurer(lane.name, { clock, log, meter });
  let apiHost = '';
  const watches = watchesFor(lane.watches, clock, lease);
  const api = (): Kubernetes => base.kubernetes(apiHost);
  const cache = createCache({ clock, api, onChange: watches.recordChange, maxUncachedInstances });
  const answers = createAnswers(clock, cache.isOn);
  const kubernetes = (host: string): Kubernetes => (host === apiHost ? cache.wrap(api()) : base.kubernetes(host));
  const backoff = createBackoff();
  let previous = new Set<string>();
  let lastMovedAt: number | undefined;
  let pause = 0;
  let longestPause = 0;
  let allowedAt = Number.NEGATIVE_INFINITY;
  let isWoken = true;

  try {
    while (endsAt - clock.now() > (lane.timeForAPass ?? TIME_FOR_A_PASS)) {
      lease.signal.throwIfAborted();
      if (isWoken) answers.forget();
      base.table.beginPass(isWoken);
      const [published, paused] = await Promise.all([readSpec(base.table), pauses.list(base.table)]);
      apiHost = published.spec.apiHost;
      const ofThisPass = { spec: published.spec, pauses: paused, lastWaits: report.waits(), isWoken };
      const context = { ...base, ...ofThisPass, cache, reuse: answers.reuse, kubernetes };
      watches.reset(pause === 0);
      const startedAt = clock.now();
      const outcome = await runPass(lane, context, log, backoff);
      const { actions, succeeded, waits, dueAt } = outcome;

      const now = clock.now();
      const moves = succeeded.filter((action) => !action.isRoutine && !previous.has(actionKey(action)));
      const hasMoved = moves.length > 0;
      previous = new Set(succeeded.map(actionKey));
      if (hasMoved) lastMovedAt = now;
      const polled = report.recordWaits(waits).filter(({ reason }) => !lane.sleepsThrough?.includes(reason));
      measure(published.spec.name, outcome, report.overdue());
      const hasActions = actions.length > 0;
      const triggers = waits.flatMap(({ reason, blockingUids }): Trigger[] => {
        const resource = lane.endedBy?.[reason];
        return resource ? [blockingUids ?? resource] : [];
      });
      const isWatched = !hasActions && waits.length > 0 && triggers.length === waits.length;
      const result = { startedAt, now, hasMoved, lastMovedAt, hasActions, waits: polled, dueAt };
      if (!hasMoved) longestPause = nextBackoff(longestPause, isWatched, lane.pauseGrowth);
      const next = nextPause(result, longestPause);
      if (next === undefined || moves.some(({ keepsBackoff }) => !keepsBackoff)) longestPause = 0;
      await report.publish(next, outcome.members);

      if (next === undefined && (await lease.releaseUnlessWoken())) return true;
      isWoken = next === undefined;
      pause = next ?? 0;
      if (pause > 0) {
        watches.keepOpen(cache.startWatch);
        ({ isWoken } = await watches.pause(pause, isWatched ? triggers : lane.watches));
      }
      if (lane.restsWhenLarge && cache.isOn()) allowedAt = nextAllowedAt(allowedAt, result, outcome.readTime);
      if (allowedAt > clock.now()) await sleep(clock, allowedAt - clock.now());
    }
    await release(lease);
    return false;
  } finally {
    cache.close();
  }
}

async function release(lease: Lease): Promise<void> {
  while (!(await lease.releaseUnlessWoken()));
}
