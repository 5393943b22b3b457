/** To the autoscaler, a successor is an empty node to remove. It is kept off both nodes while a replacement lasts. */

import { act, combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { isLaunching, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { ReconcileAction } from '../actions.ts';
import type { GroupMember, World } from '../state/world.ts';

export const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
/** Without it, the annotation is somebody else's, and stays. */
export const PROTECTED_ANNOTATION = 'muster/shielded';

export function planScaleDownProtection({ workers }: World): Plan<ReconcileAction> {
  const groups = [...Map.groupBy(workers, ({ group }) => group).values()];
  const wanted = new Set(groups.flatMap(nodesToProtect));
  return combine(workers.map((worker) => setProtection(worker, wanted.has(worker))));
}

/** Not every later node, or one replacement that is stuck would keep its group from ever shrinking. */
function nodesToProtect(workers: readonly GroupMember[]): GroupMember[] {
  const aside = workers.filter(({ replacement }) => replacement?.isSurge && replacement.urgency !== 'urgent');
  if (aside.length === 0) return [];
  const createdAt = ({ node }: GroupMember): number => node?.createdAt ?? 0;
  const oldestFirst = workers.filter(({ replacement }) => !replacement).sort((a, b) => createdAt(a) - createdAt(b));
  return aside.flatMap((worker) => {
    const later = oldestFirst.filter((each) => createdAt(each) >= (worker.replacement?.at ?? 0));
    return [worker, ...later.slice(0, Math.max(worker.settings?.maxSurge ?? 0, 1))];
  });
}

function setProtection({ id, instance, node }: GroupMember, isWanted: boolean): Step<ReconcileAction> {
  if (!node || isLaunching(instance) || isTerminating(instance)) return undefined;
  const isDue = isWanted ? node.annotations[SCALE_DOWN_DISABLED] !== 'true' : PROTECTED_ANNOTATION in node.annotations;
  const value = isWanted ? 'true' : null;
  const patch = { annotations: { [SCALE_DOWN_DISABLED]: value, [PROTECTED_ANNOTATION]: value } };
  return isDue ? act({ kind: 'protect-node', subject: id, node, patch }) : undefined;
}
