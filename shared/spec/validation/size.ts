/** How large a cluster may be. */
import type { GroupSpec, ResolvedSettings } from '../spec.ts';
import type { Problem } from './problems.ts';

/** The most that Kubernetes is made for. Control-plane nodes and a rollout's surge come on top. */
export const MAX_WORKERS = 5000;

export function sumOfWorkers(groups: readonly GroupSpec[], bound: 'minSize' | 'maxSize'): number {
  return groups.reduce((sum, group) => sum + (group.role === 'worker' ? group[bound] : 0), 0);
}

/** Maxima that add up to more draw only a warning, since groups need not be full at the same time. */
export function workerCountConflicts({ groups }: ResolvedSettings): Problem[] {
  const least = sumOfWorkers(groups, 'minSize');
  if (least <= MAX_WORKERS) return [];
  const remedy = "lower a group's minSize, or move groups to a second cluster";
  const message = `have minSize ${least} in all, and a cluster holds ${MAX_WORKERS} workers at most; ${remedy}`;
  return [{ path: ['nodeGroups'], message }];
}
