import { act, CLUSTER, combine, type Plan, type Step, waitForSource } from '../../shared/controller/plan.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import { planDepartures } from '../../shared/nodes/drain/plan.ts';
import { planArrivals } from '../../shared/nodes/join/plan.ts';
import { instancesOf } from '../../shared/nodes/state/cluster-state.ts';
import { isStackGoing, isTearingDown, releaseHook, suspendProcesses } from '../../shared/nodes/state/plan.ts';
import type { ControlPlaneAction } from './actions.ts';
import { forgetRemoval, recordVoters, removeStrayMember } from './etcd/membership.ts';
import { keepRoomInEtcd } from './etcd/space.ts';
import { repair, tidy } from './health/repair.ts';
import { returnToService } from './health/return-to-service.ts';
import { arrivalRules } from './lifecycle/join.ts';
import { keepTargetsTrue } from './lifecycle/load-balancer.ts';
import { departureRules } from './lifecycle/termination.ts';
import type { ControlPlaneSnapshot } from './observe.ts';
import { awaitRecovery, beginRecovery } from './recovery/quorum-loss.ts';
import { continueRecovery } from './recovery/restore.ts';
import { keepSize, setProtection } from './scaling/size.ts';
import type { ControlPlane } from './state/world.ts';
import { keepConfigured } from './upgrade/configure.ts';
import { reportRollout } from './upgrade/rollout.ts';
import { recordOldest, reportHeldVersion } from './upgrade/versions.ts';

export function planControlPlane(world: ControlPlaneSnapshot): Plan<ControlPlaneAction> {
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  return (
    tearDown(world) ??
    recallInit(world) ??
    recordVoters(world) ??
    recordOldest(world) ??
    beginRecovery(world) ??
    oneMembershipChange(
      world,
      combine<ControlPlaneAction>([
        planDepartures(world, departureRules(world)),
        planArrivals(world, { ...arrivalRules(world), skipsBackoff: world.restoreRequest !== undefined }),
        awaitRecovery(world),
        continueRecovery(world),
        repair(world),
        returnToService(world),
        removeStrayMember(world),
        keepRoomInEtcd(world),
        keepTargetsTrue(world),
        keepConfigured(world),
        reportHeldVersion(world),
        reportRollout(world),
        keepSize(world),
        tidy(world),
        // Early, because a group that is emptied around protected instances fires no event.
        setProtection(instancesOf(world, 'control-plane'), !isStackGoing(world)),
        suspendProcesses(world, 'control-plane', ['AZRebalance', 'ReplaceUnhealthy']),
      ]),
    )
  );
}

function tearDown(world: ControlPlane): Step<ControlPlaneAction> {
  if (!isTearingDown(world)) return undefined;
  const instances = instancesOf(world, 'control-plane');
  return combine<ControlPlaneAction>([
    setProtection(instances, false),
    ...instances.map((instance) => releaseHook(instance, 'launch') ?? releaseHook(instance, 'terminate')),
  ]);
}

/** The mark on the authorities outranks the table: it is written first, and it outlives the stack. */
function recallInit({ init, wasInitialised }: ControlPlane): Step<ControlPlaneAction> {
  return wasInitialised === true && init?.state !== 'done' ? act({ kind: 'recall-init', subject: CLUSTER }) : undefined;
}

/** Each removal or defragmentation was judged against the members as they are, so a second must be judged again. */
function oneMembershipChange(world: ControlPlane, plan: Plan<ControlPlaneAction>): Plan<ControlPlaneAction> {
  const [first, ...later] = plan.actions.filter(({ kind }) =>
    ['remove-member', 'move-leader', 'defragment'].includes(kind),
  );
  // Not while it is being tried again, or forgetting it would count as progress after each try.
  if (!first) return combine([plan, forgetRemoval(world)]);
  return { ...plan, actions: plan.actions.filter((action) => !later.some((each) => each === action)) };
}
