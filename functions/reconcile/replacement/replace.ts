/** The one way to replace a worker: record why, set it aside, await its successor, have it emptied, terminate it. */

import { blockIfPausedOrHeld, mayDisrupt } from '../../../shared/controller/disruption.ts';
import { act, combine, NOTHING, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { HOUR } from '../../../shared/core/clock.ts';
import { HOLD_ANNOTATION } from '../../../shared/core/names.ts';
import { isInService, isLaunching, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { Replacement } from '../../../shared/store/table/replacements.ts';
import type { ReconcileAction } from '../actions.ts';
import { awaitHealthyTargets } from '../nodes/target-groups.ts';
import { isDead, type Member, type World } from '../state/world.ts';
import { awaitCapacity, heldByPods, heldByVolumes, type Room, roomIn, wayFor } from './allowance.ts';
import { byUrgency, type Cause, isVoluntary, strongestCause } from './causes.ts';
import { type Health, symptomOf } from './health.ts';
import { beginRetreat } from './rollback.ts';
import { reconsider } from './rollouts.ts';

const REST = HOUR;

interface Case {
  readonly world: World;
  readonly health: Health;
  readonly worker: Member;
  readonly cause: Cause;
  readonly room: Room;
}

export function planReplacements(world: World, health: Health): Plan<ReconcileAction> {
  const cases = [...Map.groupBy(world.workers, ({ group }) => group).values()].flatMap((workers) => {
    const room = roomIn(workers, world.strays);
    // A volume can hold a replacement up, so those without go first.
    const inOrder = workers
      .filter(({ replacement }) => !replacement?.retreat)
      .sort((a, b) => Number(hasVolumes(a)) - Number(hasVolumes(b)));
    return inOrder.map((worker) => ({ world, health, worker, room, cause: strongestCause(world, health, worker) }));
  });
  const caused = cases.filter((each): each is Case => each.cause !== undefined);
  const plan = combine([
    ...cases.map(({ worker, cause }) => (cause ? undefined : (clearDead(worker) ?? withdraw(world, health, worker)))),
    ...caused
      .sort((a, b) => byUrgency(a.cause, b.cause) || Number(!!a.cause.isRollout) - Number(!!b.cause.isRollout))
      .map(planCase),
  ]);
  // Each of these uses room that the others have counted on, and the next pass follows at once.
  const urgent = new Set(caused.filter(({ cause }) => cause.urgency === 'urgent').map(({ worker }) => worker.id));
  const takesRoom = ({ kind, subject }: ReconcileAction): boolean =>
    ['record-replacement', 'condemn-worker', 'retreat'].includes(kind) && !urgent.has(subject);
  const first = plan.actions.find(takesRoom);
  return { ...plan, actions: plan.actions.filter((action) => action === first || !takesRoom(action)) };
}

function hasVolumes({ node }: Member): boolean {
  return (node?.volumes.length ?? 0) > 0;
}

function planCase(each: Case): Step<ReconcileAction> {
  const { world, worker, cause, room } = each;
  const { instance, replacement } = worker;
  if (isLaunching(instance)) return undefined;
  // The hook has it drained already, but only a condemnation can tell of a reclaim.
  const isGoing =
    isDead(worker) || (isTerminating(instance) && (cause.reclaimAt === undefined || worker.leave?.isEmptied));
  if (isGoing) return clearDead(worker) ?? (replacement && awaitGroup(worker));
  return (
    (cause.urgency === 'urgent' ? undefined : halt(each)) ??
    reconsider(world, worker, cause, room.isRetreating) ??
    record(each) ??
    (replacement && carryOut(each, replacement))
  );
}

function carryOut(each: Case, replacement: Replacement): Plan<ReconcileAction> {
  const { worker } = each;
  const { id, instance, condemnation } = worker;
  const isToSetAside = replacement.isSurge && isInService(instance);
  const drain =
    undoCancelled(each, replacement) ??
    (condemnation ? undefined : awaitTurn(each, replacement)) ??
    commitRequest(worker) ??
    condemn(each) ??
    giveUp(each, replacement) ??
    pending(each, 'it is being emptied');
  return (
    restartDrain(each, replacement) ??
    terminate(worker) ??
    combine([isToSetAside ? act({ kind: 'set-aside', subject: id, instance }) : undefined, drain])
  );
}

/** A group never terminates an instance on Standby, and cannot be deleted while it has one. */
export function clearStandby(worker: Member): Step<ReconcileAction> {
  const { id, instance } = worker;
  if (instance.state === 'Standby') return act({ kind: 'terminate-worker', subject: id, instance });
  return instance.state === 'EnteringStandby' ? awaitGroup(worker) : undefined;
}

function awaitGroup({ id, instance }: Member): Plan<never> {
  return waitFor(id, 'machine-not-terminated', `its group still lists it, as ${instance.state}`);
}

/** Standby has no health checks, so nothing else would take it off its group's list. */
function clearDead(worker: Member): Step<ReconcileAction> {
  return isDead(worker) ? clearStandby(worker) : undefined;
}

/** Its cause has gone, and it never left service. */
function withdraw(world: World, health: Health, worker: Member): Step<ReconcileAction> {
  const { id, instance, replacement } = worker;
  if (!replacement || isTerminating(instance) || isDead(worker)) return undefined;
  const isInDoubt = health.outage !== undefined || (replacement.urgency === 'repair' && symptomOf(world, worker));
  return isInDoubt && mayDisrupt(world, instance.group) ? undefined : act({ kind: 'call-off', subject: id });
}

function halt({ world, health, worker, cause }: Case): Step<ReconcileAction> {
  const { id, group, node, replacement, condemnation, join } = worker;
  const disruption = { subject: id, what: `${cause.reason}; its replacement`, group: group.name };
  const paused = blockIfPausedOrHeld(world, disruption);
  const stop = (why: Plan<never>): Plan<ReconcileAction> =>
    combine([why, condemnation && act({ kind: 'call-off', subject: id, replacement })]);
  if (paused) return stop(paused);
  // The health check, or the join, says why it waits.
  const isRepairInDoubt = replacement?.urgency === 'repair' && isVoluntary(cause) && symptomOf(world, worker);
  if (world.blindness || (health.outage && cause.urgency !== 'forced') || isRepairInDoubt || join) return NOTHING;
  const hold =
    isVoluntary(cause) && !cause.isCancelled ? blockIfPausedOrHeld(world, { ...disruption, node }) : undefined;
  return hold && stop(hold);
}

function record(each: Case): Step<ReconcileAction> {
  const { world, worker, cause, room } = each;
  const { id, node, replacement, settings } = worker;
  const { urgency, reason, isRollout, isRequested } = cause;
  // Whatever the group's limits, a canary is launched before anything is drained.
  const isCanary = isRollout && !replacement && world.rollouts.get(worker.group.name)?.stage === 'canary';
  const way = isCanary ? 'surge' : wayFor(worker, cause, room);
  if (replacement) {
    const isSurge = replacement.isSurge || (way === 'surge' && !(isVoluntary(cause) && worker.condemnation));
    if (urgency === replacement.urgency && isSurge === replacement.isSurge) return undefined;
    return act({
      kind: 'record-replacement',
      subject: id,
      node,
      replacement: { ...replacement, urgency, reason, isSurge, isRequested },
    });
  }
  const limits = `maxSurge (${settings?.maxSurge}) and maxUnavailable (${settings?.maxUnavailable})`;
  if (!way) return pending(each, `it waits for room within its group's ${limits}`);
  const begun = {
    instanceId: id,
    group: worker.group.name,
    urgency,
    reason,
    at: world.now,
    isSurge: way === 'surge',
    isRollout,
    isRequested,
  };
  return heldByPods(worker, cause) ?? act({ kind: 'record-replacement', subject: id, node, replacement: begun });
}

function awaitTurn({ world, worker, cause, room }: Case, replacement: Replacement): Step<never> {
  const { restsUntil = 0 } = replacement;
  if (cause.urgency === 'advised' && world.now < restsUntil) {
    return waitFor(
      worker.id,
      'replacement-held',
      `${cause.reason}, but its drain was blocked and is tried again later`,
      restsUntil,
    );
  }
  return (
    awaitCapacity(world, worker, replacement, room) ??
    awaitHealthyTargets(world, worker, replacement) ??
    heldByPods(worker, cause) ??
    heldByVolumes(world, worker, cause)
  );
}

/** A restore may have brought back the pods that had left. Without a condemnation, `leave` forgets its progress. */
function restartDrain(each: Case, replacement: Replacement): Step<ReconcileAction> {
  const { world, worker, cause } = each;
  const [begun] = worker.leave?.timeline ?? [];
  const restored = world.init?.recovery?.restored;
  if (!begun || !restored || begun.at >= restored.at || cause.urgency === 'urgent') return undefined;
  if (worker.condemnation) return act({ kind: 'call-off', subject: worker.id, replacement });
  return pending(each, 'its drain starts again, since the cluster was restored');
}

/** Leaving Standby raises the desired capacity, so the node returns only when a successor can go in its place. */
function undoCancelled(each: Case, replacement: Replacement): Step<ReconcileAction> {
  const { world, worker, cause, room } = each;
  if (!cause.isCancelled) return undefined;
  const retreat = room.isRetreating ? undefined : beginRetreat(world, worker, replacement, { isCancelled: true });
  if (retreat) return retreat;
  if (room.isRetreating || worker.instance.state !== 'Standby' || room.present <= worker.group.desired)
    return pending(each, 'it serves on, and leaves Standby once its successor has been launched and can be removed');
  const obstacle = 'every node that was launched since has volumes or is held';
  const remedy = `remove ${HOLD_ANNOTATION} from one, or run "muster replace ${worker.id}" again`;
  return waitFor(
    worker.id,
    'replacement-held',
    `${cause.reason}, but it serves on from Standby, as ${obstacle}: ${remedy}`,
  );
}

/** Comes before the drain, so that a request is either cancelled or carried out. */
function commitRequest({ id, request }: Member): Step<ReconcileAction> {
  return request && !request.isCommitted ? act({ kind: 'commit-replace-request', subject: id, request }) : undefined;
}

function condemn({ world, worker, cause }: Case): Step<ReconcileAction> {
  const { id, group, settings, condemnation: before } = worker;
  const { reason, reclaimAt } = cause;
  const mayForce = !isVoluntary(cause) || settings?.forceReplacement === true;
  const isGroupDeleted = group.maxSize === 0 || undefined;
  const isSame = before?.mayForce === mayForce && before.reclaimAt === reclaimAt;
  if (isSame && before.isGroupDeleted === isGroupDeleted) return undefined;
  const at = before?.at ?? world.now;
  const condemnation = { instanceId: id, group: group.name, reason, at, mayForce, reclaimAt, isGroupDeleted };
  return act({ kind: 'condemn-worker', subject: id, condemnation });
}

/** Advice is no reason to keep a working node cordoned. */
function giveUp({ world, worker, cause }: Case, replacement: Replacement): Step<ReconcileAction> {
  const { id, condemnation, settings } = worker;
  if (cause.urgency !== 'advised' || !condemnation || condemnation.mayForce) return undefined;
  if (world.now < condemnation.at + (settings?.drainTimeout ?? 0)) return undefined;
  return act({ kind: 'call-off', subject: id, replacement: { ...replacement, restsUntil: world.now + REST } });
}

function terminate(worker: Member): Step<ReconcileAction> {
  const { id, instance, condemnation, leave } = worker;
  if (!condemnation || !leave?.isEmptied) return undefined;
  return isInService(instance) ? act({ kind: 'terminate-worker', subject: id, instance }) : clearStandby(worker);
}

function pending({ worker, cause }: Case, stage: string): Plan<never> {
  return waitFor(worker.id, 'replacement-pending', `${cause.reason}; ${stage}`, cause.reclaimAt);
}
