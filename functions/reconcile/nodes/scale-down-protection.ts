/** cluster-autoscaler would remove a successor as an empty node, so both nodes are protected during a replacement. */
import { act, combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { isLaunching, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { ReconcileAction } from '../actions.ts';
import { byGroup, type GroupMember, type World } from '../state/world.ts';

export const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
/** Marks `SCALE_DOWN_DISABLED` as set by Muster. One that somebody else has set is never removed. */
export const PROTECTED_ANNOTATION = 'muster/shielded';

export function planScaleDownProtection({ workers }: World): Plan<ReconcileAction> {
  const wanted = new Set(byGroup(workers).flatMap(nodesToProtect));
  return combine(workers.map((worker) => setProtection(worker, wanted.has(worker))));
}

/** Only the first few newer nodes are protected, or one stuck replacement would keep its group from ever shrinking. */
function nodesToProtect(workers: readonly GroupMember[]): GroupMember[] {
  const surging = workers.filter(({ replacement }) => replacement?.isSurge && replacement.urgency !== 'urgent');
  if (surging.length === 0) return [];
  const createdAt = ({ node }: GroupMember): number => node?.createdAt ?? 0;
  const oldestFirst = workers.filter(({ replacement }) => !replacement).sort((a, b) => createdAt(a) - createdAt(b));
  return surging.flatMap((worker) => {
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
