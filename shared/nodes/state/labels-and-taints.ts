/** A group's labels and taints on its Nodes. A Node lists those that Muster has set, and no other is ever removed. */
import type { Instance } from '../../clients/aws/auto-scaling.ts';
import type { Machine } from '../../clients/aws/ec2.ts';
import type { Node, NodePatch, NodeTaint } from '../../clients/kubernetes/types.ts';
import { SETTINGS_ANNOTATION } from '../../core/names.ts';
import { isUnknown, type Observed } from '../../core/observed.ts';
import { CONTROL_PLANE_LABEL, capacityTypeLabel, EXCLUSION_LABEL, kubeletMaySet } from '../../spec/labels.ts';
import type { Taint } from '../../spec/schema/settings.ts';
import type { GroupSpec } from '../../spec/spec.ts';
import { nodeHashOf } from './cluster-state.ts';

const OWN_LABELS = 'muster/labels';
const OWN_TAINTS = 'muster/taints';
const MAX_DROPPED = 50;
export const UNLABELLED: Taint = { key: 'muster/unlabelled', effect: 'NoSchedule' };

/** If the kubelet may not set every label, a taint keeps pods off until `labelsAndTaintsPatch` has been applied. */
export function taintsOnRegistering({ labels, taints }: GroupSpec): readonly Taint[] {
  return Object.keys(labels).every(kubeletMaySet) ? taints : [...taints, UNLABELLED];
}

/** A group's settings do not say what a worker is: a Spot group has On-Demand nodes, and a group's type can change. */
export function capacityLabelOf({ role }: Instance, machine: Observed<Machine | undefined>): Record<string, string> {
  if (role === 'control-plane') return capacityTypeLabel(false);
  return capacityTypeLabel(isUnknown(machine) ? undefined : machine?.isSpot);
}

/** Kubernetes deletes the pods that do not tolerate such a taint, whatever their budgets. */
export function missingNoExecute({ taints }: GroupSpec, node: Node): Taint[] {
  return taints.filter((taint) => taint.effect === 'NoExecute' && !node.taints.some(isSameAs(taint)));
}

/** Undefined when nothing can or must change. `joinedWith` is the settings hash for a Node that has none yet. */
export function labelsAndTaintsPatch(
  group: GroupSpec,
  node: Node,
  joinedWith = nodeHashOf(node) ?? 'unknown',
  { addsNoExecute = false, capacityLabel = {} } = {},
): NodePatch | undefined {
  // While a new NoExecute taint cannot be added, the taints that it replaces stay.
  const wanted = addsNoExecute || missingNoExecute(group, node).length === 0 ? group.taints : ownTaints(group, node);
  const dropped = Object.fromEntries(setByMuster(group, node, 'labels').map((key) => [key, null]));
  const labels = changesTo(node.labels, { ...dropped, ...capacityLabel, ...roleLabels(group, node), ...group.labels });
  const annotations = changesTo(node.annotations, {
    [SETTINGS_ANNOTATION]: node.annotations[SETTINGS_ANNOTATION] ?? joinedWith,
    [OWN_LABELS]: Object.keys(group.labels).sort().join() || null,
    [OWN_TAINTS]: wanted.map(nameOf).sort().join() || null,
  });
  const taints = changedTaints(group, wanted, node);
  return (labels ?? annotations ?? taints) ? { labels, annotations, taints } : undefined;
}

function ownTaints(group: GroupSpec, node: Node): NodeTaint[] {
  const own = [...setByMuster(group, node, 'taints'), ...group.taints.map(nameOf)];
  return node.taints.filter((taint) => own.includes(nameOf(taint)));
}

/** kubeadm sets both only once, so a Node that registers again has neither. The user may remove the second. */
function roleLabels({ role }: GroupSpec, { labels }: Node): Record<string, string> {
  if (role !== 'control-plane' || CONTROL_PLANE_LABEL in labels) return {};
  return { [CONTROL_PLANE_LABEL]: '', [EXCLUSION_LABEL]: '' };
}

function changedTaints(group: GroupSpec, wanted: readonly NodeTaint[], node: Node): NodeTaint[] | undefined {
  const own = [...setByMuster(group, node, 'taints'), ...[...wanted, UNLABELLED].map(nameOf)];
  const kept = node.taints.filter((taint) => !own.includes(nameOf(taint)) || wanted.some(isSameAs(taint)));
  const added = wanted.filter((taint) => !kept.some(isSameAs(taint)));
  return added.length > 0 || kept.length < node.taints.length ? [...kept, ...added] : undefined;
}

function changesTo(present: Node['labels'], wanted: Record<string, string | null>): NodePatch['labels'] {
  const changes = Object.entries(wanted).filter(([key, value]) => (present[key] ?? null) !== value);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** A Node that has only just registered lists none, and has whichever its kubelet was given at its join. */
function setByMuster({ dropped }: GroupSpec, { annotations }: Node, kind: 'labels' | 'taints'): readonly string[] {
  if (!(SETTINGS_ANNOTATION in annotations)) return dropped?.[kind] ?? [];
  return annotations[kind === 'labels' ? OWN_LABELS : OWN_TAINTS]?.split(',') ?? [];
}

/** The latest first. */
export function droppedLabelsAndTaints(before: GroupSpec | undefined, after: GroupSpec): GroupSpec['dropped'] {
  if (!before) return undefined;
  const without = (earlier: readonly string[], kept: readonly string[]): string[] =>
    [...new Set(earlier)].filter((each) => !kept.includes(each)).slice(0, MAX_DROPPED);
  const labels = without([...Object.keys(before.labels), ...(before.dropped?.labels ?? [])], Object.keys(after.labels));
  const taints = without(
    [...before.taints.map(nameOf), ...(before.dropped?.taints ?? [])],
    [...after.taints, ...after.startupTaints].map(nameOf),
  );
  return labels.length + taints.length > 0 ? { labels, taints } : undefined;
}

/** A Node has at most one taint of a key and an effect. */
function nameOf({ key, effect }: NodeTaint): string {
  return `${key}:${effect}`;
}

function isSameAs(one: NodeTaint): (other: NodeTaint) => boolean {
  return (other) => nameOf(one) === nameOf(other) && (one.value ?? '') === (other.value ?? '');
}
