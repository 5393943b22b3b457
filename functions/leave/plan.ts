import { CLUSTER, combine, type Plan, waitForSource } from '../../shared/controller/plan.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import type { LeaveAction } from '../../shared/nodes/drain/actions.ts';
import { planTerminations } from '../../shared/nodes/drain/plan.ts';
import { instancesOf } from '../../shared/nodes/state/cluster-state.ts';
import { isTearingDown, releaseHook } from '../../shared/nodes/state/plan.ts';
import { awaitTargetGroups, type Deregistration, planDeregistrations } from './load-balancers.ts';
import type { LeaveSnapshot } from './observe.ts';

export function planLeave(world: LeaveSnapshot): Plan<LeaveAction | Deregistration> {
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  if (isTearingDown(world)) return combine(instancesOf(world, 'worker').map((each) => releaseHook(each, 'terminate')));
  return combine<LeaveAction | Deregistration>([
    planTerminations(world, { afterDrain: (termination) => awaitTargetGroups(world, termination) }),
    planDeregistrations(world),
  ]);
}
