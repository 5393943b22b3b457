import type { Group } from '../../clients/aws/auto-scaling.ts';
import type { JoinRecord } from '../../store/table/lifecycle.ts';
import { countsTowardsCapacity } from '../state/lifecycle-state.ts';
import type { JoinWorld } from './world.ts';

/**
 * The launches beyond their group's desired capacity, which Auto Scaling may leave at their hook. One whose turn has
 * come is left to finish, and can then be scaled in like any other.
 */
export function surplusLaunches({ groups, joins }: JoinWorld): Set<string> {
  const admitted = new Set(joins.flatMap(({ id, record }) => (record && hasBegun(record) ? id : [])));
  return new Set(
    groups.flatMap((group) =>
      group.instances
        .filter(({ id, state }) => state === 'Pending:Wait' && !admitted.has(id))
        .map(({ id }) => id)
        .sort()
        .slice(0, Math.max(group.instances.filter(countsTowardsCapacity).length - capacityOf(group), 0)),
    ),
  );
}

/** When a group's On-Demand share has changed, Auto Scaling launches each replacement above the desired capacity. */
function capacityOf({ desired, configuration }: Group): number {
  const hasMixedInstances = !!configuration?.instanceTypes.length;
  return desired + (hasMixedInstances ? Math.ceil(desired / 10) : 0);
}

/** A restore clears a worker's deadline, but its kubelet may already run pods. */
function hasBegun({ role, deadline, firstAttempt }: JoinRecord): boolean {
  return deadline !== undefined || (role === 'worker' && firstAttempt !== undefined);
}
