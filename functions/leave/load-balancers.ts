/**
 * The cordon labels a Node for its load balancers' controllers. They deregister it, as this lane does from its group's
 * `targetGroups`, and connections then drain.
 */

import { act, type Plan, type Step, waitFor } from '../../shared/controller/plan.ts';
import { isUnknown, knownOrNone, type Observed } from '../../shared/core/observed.ts';
import type { LeaveAction } from '../../shared/nodes/drain/actions.ts';
import { EXCLUSION_LABEL } from '../../shared/nodes/drain/cordon.ts';
import { endOf } from '../../shared/nodes/drain/deadlines.ts';
import { newsOf, note } from '../../shared/nodes/drain/events.ts';
import type { Departure, LeaveWorld } from '../../shared/nodes/drain/world.ts';
import type { Fleet } from '../../shared/nodes/state/cluster-state.ts';
import { groupNamed } from '../../shared/spec/spec.ts';
import type { LeaveRecord } from '../../shared/store/table/lifecycle.ts';
import type { Registration } from './target-groups.ts';

export interface Deregistration {
  readonly kind: 'deregister-worker';
  readonly subject: string;
  readonly registration: Registration;
}

export function targetGroupsToLeave(
  { spec }: Fleet,
  { group, node, record, condemnation }: Departure,
): readonly string[] {
  if (!record || record.isReleased || (!condemnation && record.terminatingSince === undefined)) return [];
  const isExcluded = !node || (record.drain && !isUnknown(node) && EXCLUSION_LABEL in node.labels);
  return isExcluded || record.isDrained ? (groupNamed(spec, group)?.targetGroups ?? []) : [];
}

export function planDeregistrations(world: Workers): Plan<Deregistration> {
  const due = world.departures.flatMap((departure) => {
    const arns = targetGroupsToLeave(world, departure);
    return knownOrNone(world.registrations).filter(
      ({ instanceId, arn, state }) => instanceId === departure.id && arns.includes(arn) && !state.endsWith('draining'),
    );
  });
  return act(
    ...due.map(
      (registration) => ({ kind: 'deregister-worker', subject: registration.instanceId, registration }) as const,
    ),
  );
}

export function mayBeTarget(record: LeaveRecord | undefined): record is LeaveRecord & { readonly drainedAt: number } {
  return record?.drainedAt !== undefined && !record.areTargetsSettled && !record.isEmptied && !record.isReleased;
}

export function awaitTargetGroups(world: Workers, departure: Departure): Step<LeaveAction> {
  const { now, spec, registrations } = world;
  const { id, record } = departure;
  if (!mayBeTarget(record)) return undefined;
  const settled = { ...record, areTargetsSettled: true };
  const own = knownOrNone(registrations).filter(({ instanceId }) => instanceId === id);
  if (!isUnknown(registrations) && own.length === 0) {
    const news = newsOf(now, departure, 'LeftLoadBalancers', 'it has left its target groups');
    return record.announced?.includes('target-draining') ? note(settled, news) : undefined;
  }

  const deadline = Math.min(record.drainedAt + spec.timers.targetDrain, endOf(world, record));
  const detail = isUnknown(registrations)
    ? registrations.unknown
    : `it is still in ${own.map(({ targetGroup, state }) => `target group ${targetGroup} (${state})`).join(', ')}`;
  if (now >= deadline) return note(settled, newsOf(now, departure, 'LoadBalancersTimedOut', `out of time: ${detail}`));
  return waitFor(id, isUnknown(registrations) ? 'source-unknown' : 'target-draining', detail, deadline);
}

export interface Workers extends LeaveWorld {
  /** Read only while a worker may have to be deregistered, or be waiting for that. */
  readonly registrations: Observed<readonly Registration[]>;
}
