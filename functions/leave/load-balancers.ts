/**
 * Waits for a drained worker to leave its load balancers. Their controllers deregister it because of the label that
 * the cordon sets, and this lane deregisters it from its group's `targetGroups`.
 */
import { act, type Plan, type Step, waitFor } from '../../shared/controller/plan.ts';
import { isUnknown, knownOrNone, type Observed } from '../../shared/core/observed.ts';
import type { LeaveAction } from '../../shared/nodes/drain/actions.ts';
import { hardDeadline } from '../../shared/nodes/drain/deadlines.ts';
import { eventsFor, saveWithEvents } from '../../shared/nodes/drain/events.ts';
import type { Termination, TerminationWorld } from '../../shared/nodes/drain/world.ts';
import type { ClusterState } from '../../shared/nodes/state/cluster-state.ts';
import { EXCLUSION_LABEL } from '../../shared/spec/labels.ts';
import { groupNamed } from '../../shared/spec/spec.ts';
import type { LeaveRecord } from '../../shared/store/table/lifecycle.ts';
import type { Registration } from './target-groups.ts';

export interface Deregistration {
  readonly kind: 'deregister-worker';
  readonly subject: string;
  readonly registration: Registration;
}

export function targetGroupsToLeave({ spec }: ClusterState, termination: Termination): readonly string[] {
  const { group, node, record, drainRequest } = termination;
  if (!record || record.isReleased || (!drainRequest && record.terminatingSince === undefined)) return [];
  const isExcluded = !node || (record.drain && !isUnknown(node) && EXCLUSION_LABEL in node.labels);
  return isExcluded || record.isDrained ? (groupNamed(spec, group)?.targetGroups ?? []) : [];
}

export function planDeregistrations(world: Workers): Plan<Deregistration> {
  const due = world.terminations.flatMap((termination) => {
    const arns = targetGroupsToLeave(world, termination);
    return knownOrNone(world.registrations).filter(
      ({ instanceId, arn, state }) =>
        instanceId === termination.id && arns.includes(arn) && !state.endsWith('draining'),
    );
  });
  const kind = 'deregister-worker' as const;
  return act(...due.map((registration) => ({ kind, subject: registration.instanceId, registration })));
}

export function mayBeTarget(record: LeaveRecord | undefined): record is LeaveRecord & { readonly drainedAt: number } {
  return record?.drainedAt !== undefined && !record.areTargetsSettled && !record.isEmptied && !record.isReleased;
}

export function awaitTargetGroups(world: Workers, termination: Termination): Step<LeaveAction> {
  const { now, spec, registrations } = world;
  const { id, record } = termination;
  if (!mayBeTarget(record)) return undefined;
  const settled = { ...record, areTargetsSettled: true };
  const own = knownOrNone(registrations).filter(({ instanceId }) => instanceId === id);
  if (!isUnknown(registrations) && own.length === 0) {
    const nodeEvents = eventsFor(now, termination, 'LeftLoadBalancers', 'it has left its target groups');
    return record.announced?.includes('target-draining') ? saveWithEvents(settled, nodeEvents) : undefined;
  }

  const deadline = Math.min(record.drainedAt + spec.timers.targetDrain, hardDeadline(world, record));
  const detail = isUnknown(registrations)
    ? registrations.unknown
    : `it is still in ${own.map(({ targetGroup, state }) => `target group ${targetGroup} (${state})`).join(', ')}`;
  if (now >= deadline)
    return saveWithEvents(settled, eventsFor(now, termination, 'LoadBalancersTimedOut', `out of time: ${detail}`));
  return waitFor(id, isUnknown(registrations) ? 'source-unknown' : 'target-draining', detail, deadline);
}

export interface Workers extends TerminationWorld {
  /** Read only while a worker may have to be deregistered, or be waiting for that. */
  readonly registrations: Observed<readonly Registration[]>;
}
