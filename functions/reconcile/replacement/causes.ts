/** Why a worker should be replaced. A cause gives only a reason and an urgency, and `replace.ts` acts on it. */
import { REPLACE_ANNOTATION } from '../../../shared/core/names.ts';
import { isCurrent } from '../../../shared/nodes/rollout/outdated.ts';
import { isOnStandby } from '../../../shared/nodes/state/lifecycle-state.ts';
import { type Notice, URGENCIES, type Urgency } from '../../../shared/store/table/replacements.ts';
import type { GroupMember, World } from '../state/world.ts';
import type { Health } from './health.ts';

export interface Cause {
  readonly urgency: Urgency;
  readonly reason: string;
  readonly reclaimAt?: number;
  readonly isRollout?: boolean;
  readonly isRequested?: boolean;
  /** The replacement is only to be undone. */
  readonly isCancelled?: boolean;
}

export function strongestCause(world: World, health: Health, worker: GroupMember): Cause | undefined {
  const causes = [
    ...worker.notices.filter(({ isClosed }) => !isClosed).map((notice) => noticeCause(world, worker, notice)),
    groupDeletionCause(worker),
    repairCause(health, worker),
    requestCause(worker),
    annotationCause(worker),
    rolloutCause(world, worker),
    ongoingSurgeCause(worker),
  ];
  return causes.filter((cause) => cause !== undefined).sort(byUrgency)[0];
}

export function byUrgency(a: Cause, b: Cause): number {
  return URGENCIES.indexOf(a.urgency) - URGENCIES.indexOf(b.urgency);
}

/** A voluntary replacement yields to holds, to pods that will not go, and to the group's `maxUnavailable`. */
export function isVoluntary({ urgency }: Pick<Cause, 'urgency'>): boolean {
  return urgency === 'voluntary' || urgency === 'advised';
}

function noticeCause({ now, spec }: World, { settings }: GroupMember, { kind, dueAt, code }: Notice): Cause {
  if (kind === 'spot-warning')
    return { urgency: 'urgent', reason: 'EC2 is reclaiming this Spot Instance', reclaimAt: dueAt };
  if (kind === 'rebalance') return { urgency: 'advised', reason: 'EC2 recommends a rebalance' };
  const timeNeeded = spec.timers.joinDeadline + (settings?.drainTimeout ?? 0);
  const isImminent = dueAt !== undefined && now >= dueAt - timeNeeded;
  const when = dueAt === undefined ? '' : ` for ${new Date(dueAt).toISOString()}`;
  return { urgency: isImminent ? 'forced' : 'voluntary', reason: `AWS has scheduled ${code}${when}` };
}

/** CloudFormation empties a group by setting its sizes to 0, which spares Standby, and then waits until it is empty. */
function groupDeletionCause({ group, instance }: GroupMember): Cause | undefined {
  if (group.maxSize > 0 || !isOnStandby(instance)) return undefined;
  return { urgency: 'urgent', reason: 'its group is being deleted' };
}

function repairCause({ repairs }: Health, { id }: GroupMember): Cause | undefined {
  const reason = repairs.get(id);
  return reason === undefined ? undefined : { urgency: 'repair', reason };
}

/** Pods cannot finish terminating on a dead node, so a request to replace one is forced. */
function requestCause({ request, node }: GroupMember): Cause | undefined {
  if (!request) return undefined;
  const wasDead = node && !node.isReady && node.conditionSince <= request.at;
  return { urgency: wasDead ? 'forced' : 'voluntary', reason: '"muster replace" asked for it', isRequested: true };
}

function annotationCause({ node }: GroupMember): Cause | undefined {
  if (!node || !(REPLACE_ANNOTATION in node.annotations)) return undefined;
  return { urgency: 'voluntary', reason: `its Node has the annotation ${REPLACE_ANNOTATION}` };
}

/** A rollout's replacement that has begun continues until the node is known to be current. */
function rolloutCause(world: World, worker: GroupMember): Cause | undefined {
  const { id, group, replacement } = worker;
  const hasBegun = replacement?.isRollout && !isCurrent(world, worker);
  const reason = world.rollouts.get(group.name)?.outdated.get(id) ?? replacement?.reason;
  return reason && (hasBegun || world.due.has(id)) ? { urgency: 'voluntary', reason, isRollout: true } : undefined;
}

/** A surge continues when its cause has gone, unless it is a rollout's or was cancelled. A repair becomes voluntary. */
function ongoingSurgeCause({ replacement, request, drainRequest }: GroupMember): Cause | undefined {
  if (!replacement?.isSurge) return undefined;
  const { urgency, reason, isRequested } = replacement;
  if (isRequested && !request && !drainRequest)
    return { urgency: 'voluntary', reason: '"muster replace" was cancelled', isRequested, isCancelled: true };
  if (urgency === 'repair') return { urgency: 'voluntary', reason: 'its repair had begun' };
  return { urgency, reason, isRollout: urgency === 'voluntary' && replacement.isRollout };
}
