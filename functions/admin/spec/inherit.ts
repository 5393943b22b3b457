/** What a new spec keeps of the one before it. */
import { droppedMarks } from '../../../shared/nodes/state/labels-and-taints.ts';
import { groupNamed, type Spec } from '../../../shared/spec/spec.ts';

const MOST_REMOVED_GROUPS = 20;

export function succeeding(current: Spec, next: Spec, ciliumVersion?: string): Spec {
  const { removedGroups = [] } = current.inherited ?? {};
  const removed = [...current.groups, ...removedGroups].filter(
    ({ name }) => !next.groups.some((group) => group.name === name),
  );
  const groups = next.groups.map((group) => ({
    ...group,
    dropped: droppedMarks(groupNamed(current, group.name), group),
  }));
  return { ...next, groups, inherited: { removedGroups: removed.slice(0, MOST_REMOVED_GROUPS), ciliumVersion } };
}
