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
import { keepPodRoles } from './pod-roles/plan.ts';
import { planHibernation } from './recovery/hibernation.ts';
import { awaitRecovery, beginRecovery } from './recovery/quorum-loss.ts';
import { continueRecovery } from './recovery/restore.ts';
import { reissueWithdrawnTokens } from './rotation/legacy-tokens.ts';
import { planRotation } from './rotation/plan.ts';
import { deleteEndedSurge } from './scaling/maintenance.ts';
import { reportRenewals } from './scaling/node-to-remove.ts';
import { keepSize, setProtection } from './scaling/size.ts';
import type { ControlPlane } from './state/world.ts';
import { trackApiCalls } from './upgrade/api-calls.ts';
import { keepConfigured } from './upgrade/configure.ts';
import { reportRollout } from './upgrade/rollout.ts';
import { recordOldestVersions, reportHeldVersion } from './upgrade/versions.ts';
import { pruneVolumes } from './volumes/prune.ts';

export function planControlPlane(world: ControlPlaneSnapshot): Plan<ControlPlaneAction> {
  if (isUnknown(world)) return waitForSource(CLUSTER, world);
  return (
    tearDown(world) ??
    restoreInitRecord(world) ??
    recordVoters(world) ??
    recordOldestVersions(world) ??
    planHibernation(world) ??
    beginRecovery(world) ??
    limitToOneMembershipChange(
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
        keepPodRoles(world),
        planRotation(world),
        reissueWithdrawnTokens(world),
        trackApiCalls(world),
        reportHeldVersion(world),
        reportRollout(world),
        reportRenewals(world),
        keepSize(world),
        deleteEndedSurge(world),
        removeStaleRecords(world),
        pruneVolumes(world),
        // Protection is lifted early, because a group that scales to zero around protected instances fires no event.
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

/** The mark on the authorities' secret overrides the table: it is written first, and it outlives the stack. */
function restoreInitRecord({ init, wasInitialised }: ControlPlane): Step<ControlPlaneAction> {
  if (wasInitialised !== true || init?.state === 'done') return undefined;
  return act({ kind: 'restore-init-record', subject: CLUSTER });
}

/** Each removal or defragmentation was checked against the current members, so a second one waits for the next pass. */
function limitToOneMembershipChange(world: ControlPlane, plan: Plan<ControlPlaneAction>): Plan<ControlPlaneAction> {
  const kinds = ['remove-member', 'move-leader', 'defragment'];
  const [first, ...later] = plan.actions.filter(({ kind }) => kinds.includes(kind));
  // A pending removal is not cleared while it is being retried, or each retry would count as progress.
  if (!first) return combine([plan, clearPendingRemoval(world)]);
  return { ...plan, actions: plan.actions.filter((action) => !later.some((each) => each === action)) };
}
