/** cluster-autoscaler would remove a successor as an empty node, so both nodes are protected during a replacement. */
import { act, combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { isLaunching, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { ReconcileAction } from '../actions.ts';
import { byGroup, type GroupMember, limitsOf, oldestFirst, type World } from '../state/world.ts';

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
  if (!surging[0]) return [];
  const each = Math.max(limitsOf(surging[0]).maxSurge, 1);
  const latestFirst = surging.map(({ replacement }) => replacement?.at ?? 0).sort((a, b) => b - a);
  const newer: GroupMember[] = [];
  let wanted = 0;
  for (const worker of workers.filter(({ replacement }) => !replacement).sort(oldestFirst)) {
    // The count starts again at the first node that is newer than a replacement.
    while ((latestFirst.at(-1) ?? Number.POSITIVE_INFINITY) <= (worker.node?.createdAt ?? 0)) {
      latestFirst.pop();
      wanted = each;
    }
    if (wanted-- > 0) newer.push(worker);
  }
  return [...surging, ...newer];
}

function setProtection({ id, instance, node }: GroupMember, isWanted: boolean): Step<ReconcileAction> {
  if (!node || isLaunching(instance) || isTerminating(instance)) return undefined;
  const isDue = isWanted ? node.annotations[SCALE_DOWN_DISABLED] !== 'true' : PROTECTED_ANNOTATION in node.annotations;
  const value = isWanted ? 'true' : null;
  const patch = { annotations: { [SCALE_DOWN_DISABLED]: value, [PROTECTED_ANNOTATION]: value } };
  return isDue ? act({ kind: 'protect-node', subject: id, node, patch }) : undefined;
}
