/** What a new spec keeps of the one before it. */
import { droppedLabelsAndTaints } from '../../../shared/nodes/state/labels-and-taints.ts';
import { groupNamed, type Spec } from '../../../shared/spec/spec.ts';

const MAX_REMOVED_GROUPS = 20;

export function inheritFrom(current: Spec, next: Spec, ciliumVersion?: string): Spec {
  const { removedGroups = [] } = current.inherited ?? {};
  const removed = [...current.groups, ...removedGroups].filter(
    ({ name }) => !next.groups.some((group) => group.name === name),
  );
  const groups = next.groups.map((group) => ({
    ...group,
    dropped: droppedLabelsAndTaints(groupNamed(current, group.name), group),
  }));
  return { ...next, groups, inherited: { removedGroups: removed.slice(0, MAX_REMOVED_GROUPS), ciliumVersion } };
}
