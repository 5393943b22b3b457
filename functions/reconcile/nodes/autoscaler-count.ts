/**
 * cluster-autoscaler counts a group's desired capacity minus its Nodes as upcoming nodes. A Node outside that capacity
 * hides one of them, so the autoscaler would add one node too many for the pending pods.
 */
import { act, combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { isOnStandby, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { ReconcileAction } from '../actions.ts';
import { isLaunchOverdue } from '../replacement/shortfall.ts';
import type { GroupMember, World } from '../state/world.ts';

/** With the value `false`, the autoscaler does not count the Node. */
export const AUTOSCALER_ENABLED = 'k8s.io/cluster-autoscaler-enabled';
/** Marks `AUTOSCALER_ENABLED` as set by Muster. One that somebody else has set is never removed. */
const UNCOUNTED_ANNOTATION = 'muster/uncounted';

export function planUncounted(world: World): Plan<ReconcileAction> {
  return combine(world.workers.map((worker) => setUncounted(worker, isToBeUncounted(world, worker))));
}

/**
 * A node that still takes pods is counted, so its successor stays available for them. So is one whose successor cannot
 * launch: the autoscaler notices a failed launch, and tries another group, only after it has asked for more.
 */
function isToBeUncounted(world: World, { instance, group, node, replacement, drainRequest }: GroupMember): boolean {
  if (!replacement || isLaunchOverdue(world, group)) return false;
  return isTerminating(instance) || (isOnStandby(instance) && (drainRequest !== undefined || !node?.isReady));
}

function setUncounted({ id, node }: GroupMember, isWanted: boolean): Step<ReconcileAction> {
  if (!node) return undefined;
  const isDue = isWanted ? node.annotations[AUTOSCALER_ENABLED] !== 'false' : UNCOUNTED_ANNOTATION in node.annotations;
  const annotations = {
    [AUTOSCALER_ENABLED]: isWanted ? 'false' : null,
    [UNCOUNTED_ANNOTATION]: isWanted ? 'true' : null,
  };
  return isDue ? act({ kind: 'annotate-node', subject: id, node, patch: { annotations } }) : undefined;
}
