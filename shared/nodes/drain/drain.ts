import type { Node, Pod } from '../../clients/kubernetes/types.ts';
import { blockIfPausedOrHeld } from '../../controller/disruption.ts';
import { combine, dueAt, type Plan, type Step, waitFor } from '../../controller/plan.ts';
import { MINUTE } from '../../core/clock.ts';
import { isUnknown, knownOrNone, type Unknown } from '../../core/observed.ts';
import { type LeaveRecord, noted } from '../../store/table/lifecycle.ts';
import { isStopped } from '../state/cluster-state.ts';
import { record as save } from '../state/plan.ts';
import type { LeaveAction } from './actions.ts';
import { cordon, cordonRefusal } from './cordon.ts';
import { discountOutage, isInevitable, NEVER, settleTerms, shown, type Terms, termsOf } from './deadlines.ts';
import { newsOf, note, type Reason } from './events.ts';
import type { Allowances } from './pods/budgets.ts';
import { movePods } from './pods/evictions.ts';
import { isOutOfTime } from './pods/force.ts';
import { isFinished, listPods, mustLeave } from './pods/pods.ts';
import { remainingAmong, roundOf } from './pods/rounds.ts';
import { dueWhileWatched } from './retries.ts';
import type { Departure, LeaveWorld } from './world.ts';

/** Undefined once the node is empty, or the drain's time is up. */
export function planDrain(
  world: LeaveWorld,
  departure: Departure,
  record: LeaveRecord,
  allowances: Allowances,
): Step<LeaveAction> {
  if (departure.node === undefined || world.init?.state !== 'done') return undefined;
  if (record.isDrained) return resumeIfRefilled(world, departure, record);
  const disruption = { subject: departure.id, what: 'its drain', group: record.group };
  const paused = isInevitable(departure, record) ? undefined : blockIfPausedOrHeld(world, disruption);
  if (!record.drain) return paused ?? settleTerms(world, departure, record);
  return (
    settleTerms(world, departure, record) ??
    discountOutage(world, departure, record) ??
    paused ??
    emptyNode(world, { ...departure, node: departure.node }, record, termsOf(world, record, record.drain), allowances)
  );
}

function emptyNode(
  world: LeaveWorld,
  departure: Departure & { readonly node: Node | Unknown },
  record: LeaveRecord,
  terms: Terms,
  allowances: Allowances,
): Plan<LeaveAction> {
  const { now } = world;
  const { id, node, pods } = departure;
  const finish = (reason: Reason, text: string, more?: Partial<LeaveRecord>): Plan<LeaveAction> =>
    note({ ...record, ...more, isDrained: true, drainedAt: now }, newsOf(now, departure, reason, text));
  // A machine that could stay is not given up on for want of an answer.
  const limit = isInevitable(departure, record) ? terms.deadline : NEVER;
  const unlessOverdue = ({ unknown }: Unknown): Plan<LeaveAction> =>
    now < limit
      ? waitFor(id, 'source-unknown', unknown, shown(limit))
      : finish('DrainTimedOut', `out of time: ${unknown}`, { areVolumesSettled: true });
  if (isStopped(departure.machine)) {
    return finish('Drained', 'its machine is stopped, so no pod runs on it', { areVolumesSettled: true });
  }
  if (isUnknown(node)) return unlessOverdue(node);
  if (isUnknown(pods)) return unlessOverdue(pods);

  const draining = { departure, node, record, terms };
  const remaining = remainingAmong(world, draining, presentOn(world, node, pods));
  const isEmpty = remaining.pods.length === 0;
  const closing = cordon(world, draining, remaining.pods);
  const refusal = closing && cordonRefusal(world, draining);
  // Pods move without a cordon that is refused, but a node that could stay for ever is not given up without one.
  const awaitsCordon = refusal ? isEmpty && record.drain?.isPatient : !node.isCordoned || isEmpty;
  if (closing && awaitsCordon && now < limit) return combine([closing, dueAt(limit)]);
  if (isEmpty)
    return finish('Drained', refusal ? `drained, though its cordon was refused (${refusal.message})` : 'drained');
  if (remaining.nextRound) return remaining.nextRound;

  if (isOutOfTime(now, draining, remaining.pods)) {
    return finish('DrainTimedOut', `out of time, with ${listPods(remaining.pods)} still there`);
  }
  return combine([
    closing,
    movePods(world, draining, remaining, allowances),
    dueWhileWatched(now, terms.startedAt, now + MINUTE),
  ]);
}

function presentOn({ now }: LeaveWorld, node: Node, pods: readonly Pod[]): Pod[] {
  // It has ended, or no kubelet is there to say that it has.
  const isOverdue = (pod: Pod): boolean => (isFinished(pod) || !node.isReady) && (pod.stopsBy ?? NEVER) <= now;
  return pods.filter((pod) => mustLeave(pod) && !isOverdue(pod));
}

/** An emptied worker can wait a long time to be terminated, and somebody may uncordon it meanwhile. */
function resumeIfRefilled(world: LeaveWorld, departure: Departure, record: LeaveRecord): Step<LeaveAction> {
  const { node, pods, machine } = departure;
  if (world.role !== 'worker' || !record.drain || !node || isUnknown(node) || isUnknown(pods)) return undefined;
  if (isStopped(machine)) return undefined;
  const draining = { departure, node, record, terms: termsOf(world, record, record.drain) };
  const present = presentOn(world, node, pods).filter((pod) => !pod.isTerminating);
  // Budgets that cannot be read are no reason to begin again.
  const arrived = remainingAmong({ ...world, budgets: knownOrNone(world.budgets) }, draining, present).pods;
  const isOpen = !node.isCordoned && !cordonRefusal(world, draining);
  const isInTime = world.now < draining.terms.deadline;
  const isRefilled = isInTime && (isOpen ? present : arrived).length > 0;
  if (!isRefilled && (!isOpen || isInevitable(departure, record))) return undefined;
  const { drain, isDrained, drainedAt, areVolumesSettled, areTargetsSettled, isEmptied, ...undrained } = record;
  const text = isOpen ? 'it was uncordoned' : `it has ${listPods(arrived)} again`;
  return save(noted({ ...undrained, round: roundOf(draining) }, world.now, text));
}
