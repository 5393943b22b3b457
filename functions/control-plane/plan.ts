import { planDepartures } from '../../shared/drain/plan.ts';
import { instancesOf } from '../../shared/fleet/fleet.ts';
import { isStackGoing, isTearingDown, releaseHook, suspendProcesses } from '../../shared/fleet/plan.ts';
import { planArrivals } from '../../shared/join/plan.ts';
import { act, CLUSTER, combine, type Plan, type Step, waitForSource } from '../../shared/lane/plan.ts';
import { isUnknown } from '../../shared/observed.ts';
import type { ControlPlaneAction } from './actions.ts';
import { arrivalRules } from './arrivals.ts';
import { departureRules } from './departures.ts';
import { keepRoomInEtcd } from './etcd/space.ts';
import { forgetRemoval, recordVoters, removeStrayMember } from './membership.ts';
import type { ControlPlaneSnapshot } from './observe.ts';
import { awaitRecovery, beginRecovery } from './recovery/loss.ts';
import { continueRecovery } from './recovery/restore.ts';
import { repair, tidy } from './repair.ts';
import { returnToService } from './return.ts';
import { keepTargetsTrue } from './routing.ts';
import { keepSize, setProtection } from './sizing.ts';
import { keepConfigured } from './upgrade/configure.ts';
import { reportRollout } from './upgrade/rollout.ts';
import { recordOldest, reportHeldVersion } from './upgrade/versions.ts';
import type { ControlPlane } from './world.ts';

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
