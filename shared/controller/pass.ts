import { describeError } from '../core/errors.ts';
import type { Log } from '../core/log.ts';
import type { LaneReport } from '../store/table/reports.ts';
import type { Backoff } from './backoff.ts';
import type { Lane, Pass } from './lane.ts';
import type { Sample } from './metrics/metrics.ts';
import type { Action, Plan, Wait } from './plan.ts';
import { queueTimeLimit, runActions } from './run-actions.ts';

export interface PassOutcome extends Plan<Action> {
  /** How long it took to observe and plan. */
  readonly readTime: number;
  readonly succeeded: readonly Action[];
  readonly samples: readonly Sample[];
  readonly gauges: readonly Sample[];
  readonly members?: LaneReport['members'];
}

/** Observe, plan, apply. An action that fails becomes a wait, backs off, and stops no other. */
export async function runPass<Clients, Snapshot, A extends Action>(
  lane: Lane<Clients, Snapshot, A>,
  context: Pass & Clients,
  log: Log,
  backoff: Backoff,
): Promise<PassOutcome> {
  const { clock } = context;
  const startedAt = clock.now();
  const snapshot = await lane.observe(context);
  const plan = lane.plan(snapshot);
  const readTime = clock.now() - startedAt;
  const succeeded: A[] = [];
  const failed: Wait[] = [];

  const due = plan.actions.filter((action) => {
    const detail = backoff.errorDuringBackoff(action, clock.now());
    if (detail) failed.push({ subject: action.subject, reason: 'action-failed', detail });
    return !detail;
  });
  await runActions(due, { clock, turn: queueTimeLimit(readTime) }, async (action) => {
    const { kind, subject } = action;
    try {
      await lane.apply(action, context, snapshot);
      succeeded.push(action);
      backoff.succeeded(action);
      log.info(kind, { subject });
    } catch (error) {
      const detail = `${kind} failed: ${describeError(error)}`;
      failed.push({ subject, reason: 'action-failed', detail });
      backoff.failed(action, clock.now(), detail);
      log.warn(detail, { subject });
    }
  });
  const samples = succeeded.flatMap((action) => lane.samplesOf?.(action, clock.now()) ?? []);
  const seen = { gauges: lane.gauges?.(snapshot) ?? [], members: lane.members?.(snapshot) };
  return { ...plan, ...seen, waits: [...failed, ...plan.waits], succeeded, samples, readTime };
}
