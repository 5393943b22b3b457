/** To the autoscaler, a successor is an empty node to remove. It is kept off both nodes while a replacement lasts. */

import { act, combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { isLaunching, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { ReconcileAction } from '../actions.ts';
import type { Member, World } from '../state/world.ts';

export const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
/** Without it, the annotation is somebody else's, and stays. */
export const SHIELDED = 'muster/shielded';

export function planShields({ workers }: World): Plan<ReconcileAction> {
  const groups = [...Map.groupBy(workers, ({ group }) => group).values()];
  const wanted = new Set(groups.flatMap(toShield));
  return combine(workers.map((worker) => setShield(worker, wanted.has(worker))));
}

/** Not every later node, or one replacement that is stuck would keep its group from ever shrinking. */
function toShield(workers: readonly Member[]): Member[] {
  const aside = workers.filter(({ replacement }) => replacement?.isSurge && replacement.urgency !== 'urgent');
  if (aside.length === 0) return [];
  const createdAt = ({ node }: Member): number => node?.createdAt ?? 0;
  const oldestFirst = workers.filter(({ replacement }) => !replacement).sort((a, b) => createdAt(a) - createdAt(b));
  return aside.flatMap((worker) => {
    const later = oldestFirst.filter((each) => createdAt(each) >= (worker.replacement?.at ?? 0));
    return [worker, ...later.slice(0, Math.max(worker.settings?.maxSurge ?? 0, 1))];
  });
}

function setShield({ id, instance, node }: Member, isWanted: boolean): Step<ReconcileAction> {
  if (!node || isLaunching(instance) || isTerminating(instance)) return undefined;
  const isDue = isWanted ? node.annotations[SCALE_DOWN_DISABLED] !== 'true' : SHIELDED in node.annotations;
  const value = isWanted ? 'true' : null;
  const patch = { annotations: { [SCALE_DOWN_DISABLED]: value, [SHIELDED]: value } };
  return isDue ? act({ kind: 'shield-node', subject: id, node, patch }) : undefined;
}
