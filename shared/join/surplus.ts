import type { Instance } from '../clients/auto-scaling.ts';
import { WAITING_STATE } from '../fleet/plan.ts';
import type { JoinWorld } from './rules.ts';

/**
 * The launches beyond their group's desired capacity, which Auto Scaling may leave at their hook. One whose turn has
 * come is left to finish, and can then be scaled in like any other.
 */
export function surplusLaunches({ groups, arrivals }: JoinWorld): Set<string> {
  const admitted = new Set(arrivals.flatMap(({ id, record }) => (record?.deadline === undefined ? [] : id)));
  return new Set(
    groups.flatMap(({ instances, desired }) =>
      instances
        .filter(({ id, state }) => state === WAITING_STATE.launch && !admitted.has(id))
        .map(({ id }) => id)
        .sort()
        .slice(0, Math.max(instances.filter(isCounted).length - desired, 0)),
    ),
  );
}

export function isCounted({ state }: Instance): boolean {
  return state === 'InService' || state.startsWith('Pending');
}
