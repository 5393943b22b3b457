/** How long a drain may take, and when it may stop asking. */

import type { Pod } from '../../clients/kubernetes/types.ts';
import { mayDisrupt } from '../../controller/disruption.ts';
import type { Step } from '../../controller/plan.ts';
import { MINUTE } from '../../core/clock.ts';
import { formatDuration } from '../../core/duration.ts';
import { isUnknown } from '../../core/observed.ts';
import { DEFAULTS } from '../../spec/defaults.ts';
import { hookLife } from '../../spec/hook-lifetime.ts';
import { groupNamed } from '../../spec/spec.ts';
import type { Drain, LeaveRecord } from '../../store/table/lifecycle.ts';
import type { Fleet } from '../state/cluster-state.ts';
import { isTerminating } from '../state/lifecycle-state.ts';
import { record as save } from '../state/plan.ts';
import type { LeaveAction } from './actions.ts';
import { newsOf, note } from './events.ts';
import type { Departure } from './world.ts';

export const NEVER = Number.POSITIVE_INFINITY;
/** A hook is seen some time after it fired, and must be completed before it expires. */
const HOOK_MARGIN = 5 * MINUTE;

export interface Terms {
  readonly startedAt: number;
  /** `NEVER` while nothing may be forced. */
  readonly deadline: number;
  /** When the machine goes, whatever Muster does. */
  readonly end: number;
  readonly isReclaimed: boolean;
}

/** Nobody can call its departure off. */
export function isInevitable({ instance, condemnation }: Departure, record: LeaveRecord): boolean {
  if (!condemnation || condemnation.reclaimAt !== undefined || record.terminatingSince !== undefined) return true;
  return condemnation.isGroupDeleted === true || (instance !== undefined && isTerminating(instance));
}

/** Starts the drain's time, and keeps its terms true to the reason for it. */
export function settleTerms(fleet: Fleet, departure: Departure, record: LeaveRecord): Step<LeaveAction> {
  const { now, spec } = fleet;
  const { drain, group } = record;
  const { condemnation } = departure;
  const isPatient = !isInevitable(departure, record) && (!condemnation?.mayForce || !mayDisrupt(fleet, group));
  const reclaimAt = condemnation?.reclaimAt ?? drain?.reclaimAt;
  if (drain && (isPatient || !drain.isPatient)) {
    const isSame = isPatient === (drain.isPatient ?? false) && reclaimAt === drain.reclaimAt;
    return isSame ? undefined : save({ ...record, drain: { ...drain, isPatient, reclaimAt } });
  }
  const deadline = now + (groupNamed(spec, group)?.drainTimeout ?? DEFAULTS.drainTimeout);
  const limit = formatDuration(Math.max(Math.min(deadline, reclaimAt ?? NEVER) - now, 0));
  const why = condemnation ? ` (${condemnation.reason})` : '';
  const text = `draining${why}, ${isPatient ? 'with no pod to be forced' : `for at most ${limit}`}`;
  const begun = { startedAt: now, deadline, isPatient, reclaimAt };
  const round = record.round ?? { number: 1, until: now };
  return note({ ...record, drain: begun, round }, newsOf(now, departure, 'Draining', text));
}

/** Otherwise an outage would use up the time, and every pod be deleted as the API came back. */
export function discountOutage({ now }: Fleet, departure: Departure, record: LeaveRecord): Step<LeaveAction> {
  const { drain } = record;
  if (!drain || drain.isPatient) return undefined;
  const isBlind = (isUnknown(departure.node) || isUnknown(departure.pods)) && !isInevitable(departure, record);
  const { blindSince, ...seeing } = drain;
  if (blindSince === undefined) return isBlind ? save({ ...record, drain: { ...drain, blindSince: now } }) : undefined;
  return isBlind ? undefined : save({ ...record, drain: { ...seeing, deadline: drain.deadline + now - blindSince } });
}

export function termsOf(fleet: Fleet, record: LeaveRecord, drain: Drain): Terms {
  const end = endOf(fleet, record);
  const deadline = Math.min(drain.isPatient || !mayDisrupt(fleet, record.group) ? NEVER : drain.deadline, end);
  return { startedAt: drain.startedAt, deadline, end, isReclaimed: drain.reclaimAt !== undefined };
}

export function endOf({ spec }: Fleet, { terminatingSince = NEVER, drain }: LeaveRecord): number {
  const life = hookLife(spec.timers);
  return Math.min(terminatingSince + life - Math.min(HOOK_MARGIN, life / 10), drain?.reclaimAt ?? NEVER);
}

/**
 * How long before the deadline a blocked pod is deleted. One whose grace period no drain could hold shares the time
 * with its budget, unless the machine is about to be taken away.
 */
export function noticeFor({ gracePeriod }: Pod, { startedAt, deadline, isReclaimed }: Terms): number {
  const length = deadline - startedAt;
  return gracePeriod < length || isReclaimed ? gracePeriod : length / 2;
}

/** For a wait, which has no deadline rather than an infinite one. */
export function shown(deadline: number): number | undefined {
  return deadline === NEVER ? undefined : deadline;
}
