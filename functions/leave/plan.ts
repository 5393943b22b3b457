import type { LeaveAction } from '../../shared/drain/actions.ts';
import { planDepartures } from '../../shared/drain/plan.ts';
import { instancesOf } from '../../shared/fleet/fleet.ts';
import { isTearingDown, releaseHook } from '../../shared/fleet/plan.ts';
import { CLUSTER, combine, type Plan, waitForSource } from '../../shared/lane/plan.ts';
import { isUnknown } from '../../shared/observed.ts';
import { awaitTargetGroups, type Deregistration, planDeregistrations } from './load-balancers.ts';
import type { LeaveSnapshot } from './observe.ts';

export function planLeave(world: LeaveSnapshot): Plan<LeaveAction | Deregistration> {
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  if (isTearingDown(world)) return combine(instancesOf(world, 'worker').map((each) => releaseHook(each, 'terminate')));
  return combine<LeaveAction | Deregistration>([
    planDepartures(world, { afterDrain: (departure) => awaitTargetGroups(world, departure) }),
    planDeregistrations(world),
  ]);
}
