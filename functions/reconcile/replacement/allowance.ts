/** What a replacement waits for: `maxSurge` and `maxUnavailable`, a successor, and the node's pods and volumes. */
import { combine, dueAt, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { fullName, isUndisruptable } from '../../../shared/nodes/drain/pods/pods.ts';
import { isStopped } from '../../../shared/nodes/state/cluster-state.ts';
import { isLaunching } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { Replacement } from '../../../shared/store/table/replacements.ts';
import { type GroupMember, type InstanceRecords, isEstablished, type World } from '../state/world.ts';
import { type Cause, isVoluntary } from './causes.ts';

/** A group's replacements and capacity, counted once a pass. */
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

/** A replacement still counts when one Auto Scaling answer leaves its instance out. */
export function allowanceOf(workers: readonly GroupMember[], unlistedInstances: readonly InstanceRecords[]): Allowance {
  const unlisted = unlistedInstances.filter(({ replacement }) => replacement?.group === workers[0]?.group.name);
  const count = (test: (replacement: Replacement, records: InstanceRecords) => unknown): number =>
    [...workers, ...unlisted].filter((each) => each.replacement && test(each.replacement, each)).length;
  const isInPlace = (replacement: Replacement): boolean => !replacement.isSurge && isVoluntary(replacement);
  const staying = workers.filter(isStaying);
  return {
    surging: count(({ isSurge, urgency }) => isSurge && urgency !== 'urgent'),
    inPlace: count(isInPlace),
    rolling: count(({ isRollout }) => isRollout),
    isRollingBack: count(({ rollback }) => rollback) > 0,
    unavailable: count((replacement, { drainRequest }) => isInPlace(replacement) && drainRequest),
    present: staying.length,
    ready: staying.filter(({ node }) => node?.isReady).length,
  };
}

/** An urgent replacement waits for nothing, so its drain may be requested in this very pass. */
export function isStaying(worker: GroupMember): boolean {
  return isEstablished(worker) && !worker.drainRequest && worker.replacement?.urgency !== 'urgent';
}

/** Undefined when both limits are reached. A replacement that cannot wait is drained in place, and surges later. */
export function strategyFor(worker: GroupMember, cause: Cause, allowance: Allowance): 'surge' | 'in-place' | undefined {
  const { maxSurge = 0, maxUnavailable = 0 } = worker.settings ?? {};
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
  const { id, group, node, settings } = worker;
  const { urgency, isSurge, reason, at } = replacement;
  const deadline = isVoluntary(replacement) ? undefined : at + (isSurge ? spec.timers.joinDeadline : 0);
  // A stopped machine serves nothing, and its pods come back only once it is gone.
  if (urgency === 'urgent' || (deadline !== undefined && (now >= deadline || isStopped(worker.machine))))
    return undefined;
  const others = (node?.isReady ? allowance.ready : allowance.present) - 1;
  const needed = group.desired - (isSurge ? allowance.unavailable : (settings?.maxUnavailable ?? 0));
  if (others >= needed) return undefined;
  const detail = `${reason}; it is drained when group ${group.name} has ${needed} other nodes Ready, not ${others}`;
  return combine([waitFor(id, 'replacement-pending', detail, deadline), pollJoins(world)]);
}

/** The end of kubeadm wakes the lane, but no event follows when the Node turns Ready and enters service. */
export function pollJoins({ now, workers }: World): Step<never> {
  const isJoining = ({ instance, join, node }: GroupMember): boolean =>
    (join !== undefined || isLaunching(instance)) && now - (node?.conditionSince ?? 0) < MINUTE;
  return workers.some(isJoining) ? dueAt(now + SECOND) : undefined;
}

export function heldByPods({ id, pods }: GroupMember, cause: Cause): Step<never> {
  if (!isVoluntary(cause)) return undefined;
  if (isUnknown(pods)) return waitForSource(id, pods);
  const pod = pods.find(isUndisruptable);
  return pod && waitFor(id, 'replacement-held', `${cause.reason}, but pod ${fullName(pod)} must not be disrupted`);
}

/** A volume cannot leave its zone. */
export function heldByVolumes({ workers }: World, { id, node, instance }: GroupMember, cause: Cause): Step<never> {
  if (!isVoluntary(cause) || !node?.volumes.length) return undefined;
  const canTakeThem = (other: GroupMember): boolean =>
    other.id !== id &&
    other.instance.zone === instance.zone &&
    isStaying(other) &&
    other.node?.isReady === true &&
    !other.node.isCordoned &&
    other.node.taints.every(
      ({ key, effect }) => effect === 'PreferNoSchedule' || node.taints.some((own) => own.key === key),
    );
  if (workers.some(canTakeThem)) return undefined;
  const obstacle = `it has volumes and ${instance.zone} has no other Ready node that its pods could use`;
  return waitFor(id, 'replacement-held', `${cause.reason}, but ${obstacle}: add one`);
}
