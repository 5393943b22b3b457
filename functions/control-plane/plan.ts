import { act, CLUSTER, combine, type Plan, type Step, waitForSource } from '../../shared/controller/plan.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import { planTerminations } from '../../shared/nodes/drain/plan.ts';
import { planJoins } from '../../shared/nodes/join/plan.ts';
import { instancesOf } from '../../shared/nodes/state/cluster-state.ts';
import { isStackDeleting, isTearingDown, releaseHook, suspendProcesses } from '../../shared/nodes/state/plan.ts';
import type { ControlPlaneAction } from './actions.ts';
import { clearPendingRemoval, recordVoters, removeUnknownMember } from './etcd/membership.ts';
import { freeEtcdSpace } from './etcd/space.ts';
import { removeStaleRecords, repairNodes } from './health/repair.ts';
import { returnToService } from './health/return-to-service.ts';
import { joinRules } from './lifecycle/join.ts';
import { syncTargets } from './lifecycle/load-balancer.ts';
import { terminationRules } from './lifecycle/termination.ts';
import type { ControlPlaneSnapshot } from './observe.ts';
import { awaitRecovery, beginRecovery } from './recovery/quorum-loss.ts';
import { continueRecovery } from './recovery/restore.ts';
import { keepSize, setProtection } from './scaling/size.ts';
import type { ControlPlane } from './state/world.ts';
import { keepConfigured } from './upgrade/configure.ts';
import { reportRollout } from './upgrade/rollout.ts';
import { recordOldestVersions, reportHeldVersion } from './upgrade/versions.ts';

export function planControlPlane(world: ControlPlaneSnapshot): Plan<ControlPlaneAction> {
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  return (
    tearDown(world) ??
    recallInit(world) ??
    recordVoters(world) ??
    recordOldestVersions(world) ??
    beginRecovery(world) ??
    oneMembershipChange(
      world,
      combine<ControlPlaneAction>([
        planTerminations(world, terminationRules(world)),
        planJoins(world, { ...joinRules(world), skipsBackoff: world.restoreRequest !== undefined }),
        awaitRecovery(world),
        continueRecovery(world),
        repairNodes(world),
        returnToService(world),
        removeUnknownMember(world),
        freeEtcdSpace(world),
        syncTargets(world),
        keepConfigured(world),
        reportHeldVersion(world),
        reportRollout(world),
        keepSize(world),
        removeStaleRecords(world),
        // Early, because a group that is emptied around protected instances fires no event.
        setProtection(instancesOf(world, 'control-plane'), !isStackDeleting(world)),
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
  return wasInitialised === true && init?.state !== 'done'
    ? act({ kind: 'restore-init-record', subject: CLUSTER })
    : undefined;
}

/** Each removal or defragmentation was judged against the members as they are, so a second must be judged again. */
function oneMembershipChange(world: ControlPlane, plan: Plan<ControlPlaneAction>): Plan<ControlPlaneAction> {
  const [first, ...later] = plan.actions.filter(({ kind }) =>
    ['remove-member', 'move-leader', 'defragment'].includes(kind),
  );
  // Not while it is being tried again, or forgetting it would count as progress after each try.
  if (!first) return combine([plan, clearPendingRemoval(world)]);
  return { ...plan, actions: plan.actions.filter((action) => !later.some((each) => each === action)) };
}
