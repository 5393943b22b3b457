/**
 * A pod can come back to a node that is being drained: it tolerates the cordon, it names the node, or the cordon was
 * refused. So a drain evicts in a few rounds, each for the pods that existed as it began.
 */

import type { Pod } from '../../../clients/kubernetes/types.ts';
import type { Step } from '../../../controller/plan.ts';
import { fullName } from '../../../core/names.ts';
import { isUnknown } from '../../../core/observed.ts';
import { type Round, withTimeline } from '../../../store/table/lifecycle.ts';
import { saveRecord } from '../../state/plan.ts';
import type { LeaveAction } from '../actions.ts';
import { cordonRefusal } from '../cordon.ts';
import type { TerminationWorld } from '../world.ts';
import { budgetsCovering, covers } from './budgets.ts';
import { type Draining, forceAt } from './force.ts';
import { doNotDisruptHold, type Hold, listPods } from './pods.ts';
import { hasSuccessorAmong } from './surge.ts';

const MAX_ROUNDS = 3;

export interface Remaining {
  /** The pods that keep the drain from ending. */
  readonly pods: readonly Pod[];
  /** Those of `pods` that came after the last round, and that a budget or an annotation protects. */
  readonly returned: readonly Hold[];
  readonly nextRound: Step<LeaveAction>;
}

export function roundOf({ record, deadlines }: Draining): Round {
  return record.round ?? { number: 1, until: deadlines.startedAt };
}

export function remainingAmong(world: TerminationWorld, draining: Draining, present: readonly Pod[]): Remaining {
  const { now } = world;
  const { node, record, deadlines } = draining;
  const round = roundOf(draining);
  const pods = present.filter(({ uid, createdAt }) => createdAt <= round.until || record.forced?.includes(uid));
  const later = present.filter((pod) => !pods.includes(pod) && !pod.isTerminating);
  if (round.number >= MAX_ROUNDS || !node.isCordoned || now >= deadlines.deadline) {
    const returned = later.flatMap((pod) => holdReturnedPod(world, draining, pod, later) ?? []);
    return { pods: [...pods, ...returned.map(({ pod }) => pod)], returned, nextRound: undefined };
  }
  // A blocked pod must not use up the time that later pods need for their budgets.
  const isHalfOver = now >= (round.until + deadlines.deadline) / 2;
  const isOver = pods.length === 0 || isHalfOver || pods.some((pod) => hasSuccessorAmong(world, pod, later));
  if (!isOver || later.length === 0) return { pods, returned: [], nextRound: undefined };
  const next = { number: round.number + 1, until: Math.max(...later.map(({ createdAt }) => createdAt)) };
  const text = `evicting ${listPods(later)}, which came during the drain (round ${next.number} of ${MAX_ROUNDS})`;
  const nextRound = saveRecord(withTimeline({ ...record, round: next }, now, text));
  return { pods: [...pods, ...later], returned: [], nextRound };
}

function holdReturnedPod(
  world: TerminationWorld,
  draining: Draining,
  pod: Pod,
  later: readonly Pod[],
): Hold | undefined {
  // This pod replaced one that the drain deleted.
  if (pod.createdAt >= forceAt(pod, draining)) return undefined;
  return doNotDisruptHold(pod) ?? (pod.isReady ? neededByBudget(world, draining, pod, later) : undefined);
}

function neededByBudget(
  world: TerminationWorld,
  draining: Draining,
  pod: Pod,
  later: readonly Pod[],
): Hold | undefined {
  const { budgets } = world;
  if (isUnknown(budgets)) return { pod, reason: 'source-unknown', why: `its budget: ${budgets.unknown}` };
  const budget = budgetsCovering(budgets, pod).find(
    (each) => later.filter((other) => other.isReady && covers(each, other)).length > each.allowed,
  );
  if (!budget) return undefined;
  const refusal = draining.node.isCordoned ? undefined : cordonRefusal(world, draining);
  return refusal
    ? { pod, reason: 'cordon-refused', why: `a refused cordon (${refusal.message}), which let it onto the node` }
    : { pod, reason: 'disruption-budget', why: `budget ${fullName(budget)}, whose pods keep coming back to the node` };
}
