/** How many of a group's workers may be replaced at once: `maxSurge`, `maxUnavailable`, and the wait for a successor. */
import { combine, dueAt, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { oncePer } from '../../../shared/core/once.ts';
import { isStopped } from '../../../shared/nodes/state/cluster-state.ts';
import { isLaunching } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { Replacement } from '../../../shared/store/table/replacements.ts';
import { type GroupMember, type InstanceRecords, isEstablished, limitsOf, type World } from '../state/world.ts';
import { type Cause, isVoluntary } from './causes.ts';

/** A group's replacements and capacity, with those that this pass has planned so far. */
export interface Allowance {
  readonly surging: number;
  readonly inPlace: number;
  /** The replacements of either kind that a rollout began. */
  readonly rolling: number;
  readonly isRollingBack: boolean;
  /** The in-place replacements that are being drained. */
  readonly unavailable: number;
  /** Nodes that are not being drained, and those of them that are Ready. */
  readonly present: number;
  readonly ready: number;
}

const isSurging = ({ isSurge, urgency }: Replacement): boolean => isSurge && urgency !== 'urgent';
const isInPlace = (replacement: Replacement): boolean => !replacement.isSurge && isVoluntary(replacement);
const isRolling = ({ isRollout }: Replacement): boolean => isRollout === true;

/** A replacement still counts when one Auto Scaling answer leaves its instance out. */
export function allowanceOf(workers: readonly GroupMember[], unlistedInstances: readonly InstanceRecords[]): Allowance {
  const unlisted = unlistedInstances.filter(({ replacement }) => replacement?.group === workers[0]?.group.name);
  const count = (test: (replacement: Replacement, records: InstanceRecords) => unknown): number =>
    [...workers, ...unlisted].filter((each) => each.replacement && test(each.replacement, each)).length;
  const staying = workers.filter(isStaying);
  return {
    surging: count(isSurging),
    inPlace: count(isInPlace),
    rolling: count(isRolling),
    isRollingBack: count(({ rollback }) => rollback) > 0,
    unavailable: count((replacement, { drainRequest }) => isInPlace(replacement) && drainRequest),
    present: staying.length,
    ready: staying.filter(({ node }) => node?.isReady).length,
  };
}

/** The write may fail, so what the new record takes is counted, and what the old one gives back is not. */
export function afterRecording(
  allowance: Allowance,
  { replacement: before }: GroupMember,
  after: Replacement,
): Allowance {
  const taken = (test: (replacement: Replacement) => boolean): number =>
    Number(test(after) && !(before && test(before)));
  const { surging, inPlace, rolling } = allowance;
  return {
    ...allowance,
    surging: surging + taken(isSurging),
    inPlace: inPlace + taken(isInPlace),
    rolling: rolling + taken(isRolling),
  };
}

/** `unavailable` lets other drains go ahead, so it rises only as `ready` falls. A failed request then changes nothing. */
export function afterDraining(allowance: Allowance, worker: GroupMember): Allowance {
  if (!isStaying(worker)) return allowance;
  const { present, ready, unavailable } = allowance;
  const wasReady = Number(worker.node?.isReady === true);
  const goesFirst = worker.replacement && isInPlace(worker.replacement) ? wasReady : 0;
  return { ...allowance, present: present - 1, ready: ready - wasReady, unavailable: unavailable + goesFirst };
}

/** An urgent replacement waits for nothing, so its drain may be requested in this very pass. */
export function isStaying(worker: GroupMember): boolean {
  return isEstablished(worker) && !worker.drainRequest && worker.replacement?.urgency !== 'urgent';
}

/** Undefined when both limits are reached. A replacement that cannot wait is drained in place, and surges later. */
export function strategyFor(worker: GroupMember, cause: Cause, allowance: Allowance): 'surge' | 'in-place' | undefined {
  const { maxSurge, maxUnavailable } = limitsOf(worker);
  if (cause.urgency === 'urgent' || allowance.surging < maxSurge) return 'surge';
  if (cause.urgency === 'advised') return undefined;
  return !isVoluntary(cause) || allowance.inPlace < maxUnavailable ? 'in-place' : undefined;
}

/** Counts nodes instead of waiting for one particular launch, so it is right whatever an autoscaler does meanwhile. */
export function awaitCapacity(
  world: World,
  worker: GroupMember,
  replacement: Replacement,
  allowance: Allowance,
): Step<never> {
  const { now, spec } = world;
  const { id, group, node } = worker;
  const { urgency, isSurge, reason, at } = replacement;
  const deadline = isVoluntary(replacement) ? undefined : at + (isSurge ? spec.timers.joinDeadline : 0);
  // A stopped machine serves nothing, and its pods come back only once it is gone.
  if (urgency === 'urgent' || (deadline !== undefined && (now >= deadline || isStopped(worker.machine))))
    return undefined;
  const others = (node?.isReady ? allowance.ready : allowance.present) - 1;
  const needed = group.desired - (isSurge ? allowance.unavailable : limitsOf(worker).maxUnavailable);
  if (others >= needed) return undefined;
  const detail = `${reason}; it is drained when group ${group.name} has ${needed} other nodes Ready, not ${others}`;
  return combine([waitFor(id, 'replacement-pending', detail, deadline), pollJoins(world)]);
}

/** The end of kubeadm wakes the lane, but no event follows when the Node turns Ready and enters service. */
export const pollJoins = oncePer(({ now, workers }: World): Step<never> => {
  const isJoining = ({ instance, join, node }: GroupMember): boolean =>
    (join !== undefined || isLaunching(instance)) && now - (node?.conditionSince ?? 0) < MINUTE;
  return workers.some(isJoining) ? dueAt(now + SECOND) : undefined;
});
