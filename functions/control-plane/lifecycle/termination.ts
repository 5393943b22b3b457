/** How control planes go: one at a time, and never at the cost of the quorum. */

import { act, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import type { LeaveAction } from '../../../shared/nodes/drain/actions.ts';
import type { LeaveRules } from '../../../shared/nodes/drain/plan.ts';
import type { Departure } from '../../../shared/nodes/drain/world.ts';
import { isTerminated } from '../../../shared/nodes/state/cluster-state.ts';
import { isHealthyVoter, type MemberHealth } from '../../../shared/nodes/state/etcd-members.ts';
import { isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import { record as save } from '../../../shared/nodes/state/plan.ts';
import { joinDeadlineOf } from '../../../shared/spec/nodes.ts';
import { isRestoring } from '../../../shared/store/table/cluster.ts';
import { noted } from '../../../shared/store/table/lifecycle.ts';
import type { OwnAction } from '../actions.ts';
import { awaitSpare, removeMember, votersOf } from '../etcd/membership.ts';
import { holdSurvivor, releaseFounder } from '../recovery/restore.ts';
import { type ControlPlane, isFormer, isPaused, joinInProgress, keptSize, memberOf } from '../state/world.ts';
import { isShuttingDown } from './api-shutdown.ts';
import { keepAuditLog } from './audit-log.ts';
import { isRouted, leaveLoadBalancer } from './load-balancer.ts';

export function departureRules(world: ControlPlane): LeaveRules<OwnAction | LeaveAction> {
  return {
    beforeDrain: (departure) =>
      holdSurvivor(world, departure.id) ??
      awaitOwnJoin(world, departure) ??
      skipDrain(world, departure) ??
      // It is not drained, so `afterDrain` is not asked.
      (isFormer(world, departure.id) ? keepAuditLog(world, departure) : undefined) ??
      asMember(world, departure, (member) => {
        return (
          awaitSuccessor(world, departure) ??
          awaitTurn(world, departure) ??
          awaitSpare(world, departure.id, member) ??
          leaveLoadBalancer(world, departure.id, member.address) ??
          removeDeadMember(world, departure, member)
        );
      }),

    afterDrain: (departure) =>
      asMember(world, departure, (member) => removeMember(world, departure.id, member)) ??
      keepAuditLog(world, departure),

    afterTermination: (departure) =>
      releaseInit(world, departure) ??
      releaseFounder(world, departure.id) ??
      replaceInGroup(departure) ??
      asMember(world, departure, (member) => awaitTurn(world, departure) ?? removeMember(world, departure.id, member)),
  };
}

/** Whether it has a member cannot be told until its join is over. */
function awaitOwnJoin(world: ControlPlane, { id }: Departure): Step<never> {
  if (joinInProgress(world)?.instanceId !== id) return undefined;
  return waitFor(id, 'membership-changing', 'its own join has not ended yet');
}

function isOutsideCluster(world: ControlPlane, id: string): boolean {
  return isRestoring(world.init) || isFormer(world, id);
}

function skipDrain(world: ControlPlane, { id, record }: Departure): Step<LeaveAction> {
  if (!record || record.isEmptied || !isOutsideCluster(world, id)) return undefined;
  const emptied = { ...record, isDrained: true, isEmptied: true };
  return save(noted(emptied, world.now, 'not drained, since it is no part of the restored cluster'));
}

/** Skips the step for an instance that has no member, and waits when that cannot be told. */
function asMember(
  world: ControlPlane,
  { id }: Departure,
  step: (member: MemberHealth) => Step<OwnAction>,
): Step<OwnAction> {
  if (world.wasInitialised === false || isOutsideCluster(world, id)) return undefined;
  if (isUnknown(world.members)) return waitForSource(id, world.members);
  const member = memberOf(world, id);
  return member && step(member);
}

/** A sound member stays, for a time, until its replacement votes, so that the cluster never runs below its size. */
export function awaitSuccessor(world: ControlPlane, { id, record }: Departure): Step<never> {
  const size = keptSize(world);
  const voters = votersOf(world).length;
  const deadline = (record?.timeline[0]?.at ?? world.now) + size * joinDeadlineOf(world.spec, CONTROL_PLANE_GROUP);
  const canJoin = knownOrNone(world.members).every(isHealthyVoter) && !isPaused(world);
  const hasBegun = !isRouted(world, memberOf(world, id)?.address);
  if (voters === 1 || voters > size || !canJoin || hasBegun || world.now >= deadline) return undefined;
  return waitFor(id, 'replacement-pending', 'it keeps its vote until its replacement has joined', deadline);
}

/** The dead go first, since they count against the quorum; then whoever has come furthest. */
function awaitTurn(world: ControlPlane, departure: Departure): Step<never> {
  const { id } = departure;
  const joining = joinInProgress(world);
  if (joining && !isTerminated(departure.machine)) {
    return waitFor(id, 'membership-changing', `${joining.instanceId} is joining`);
  }
  function rank(each: Departure): number {
    const member = memberOf(world, each.id);
    const signs = [
      isTerminated(each.machine),
      !member?.isHealthy,
      isShuttingDown(world, each.id),
      !isRouted(world, member?.address),
    ];
    return [...signs, true].indexOf(true);
  }
  const [first] = world.departures
    .filter((each) => (each.record || each.hasLeft) && memberOf(world, each.id))
    .sort((a, b) => rank(a) - rank(b));
  return !first || first.id === id ? undefined : waitFor(id, 'membership-changing', `${first.id} leaves first`);
}

/** A live machine needs its member in order to be drained. One that two witnesses call dead only blocks its successor. */
function removeDeadMember(world: ControlPlane, { id, node }: Departure, member: MemberHealth): Step<OwnAction> {
  const isDead = !member.isHealthy && node !== undefined && !isUnknown(node) && !node.isReady;
  return isDead ? removeMember(world, id, member) : undefined;
}

function releaseInit({ init, wasInitialised }: ControlPlane, { id }: Departure): Step<OwnAction> {
  if (init?.state !== 'claimed' || init.instanceId !== id) return undefined;
  return isUnknown(wasInitialised) ? waitForSource(id, wasInitialised) : act({ kind: 'release-init', subject: id });
}

/** `ReplaceUnhealthy` is suspended, so the group keeps a dead instance until it is told. */
function replaceInGroup({ id, instance }: Departure): Step<OwnAction> {
  if (!instance || isTerminating(instance)) return undefined;
  return act({ kind: 'terminate', subject: id, instance, shrink: false });
}
