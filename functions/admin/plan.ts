/** What a new spec keeps of the one before it. */
import type { Spec } from '../../shared/spec/spec.ts';

const MOST_REMOVED_GROUPS = 20;

export function succeeding(current: Spec, next: Spec, ciliumVersion?: string): Spec {
  const { removedGroups = [] } = current.inherited ?? {};
  const removed = [...current.groups, ...removedGroups].filter(
    ({ name }) => !next.groups.some((group) => group.name === name),
  );
  return { ...next, inherited: { removedGroups: removed.slice(0, MOST_REMOVED_GROUPS), ciliumVersion } };
}
