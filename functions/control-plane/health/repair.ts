/** Control planes that are listed and do not work. Repair needs the quorum rule, and no preflight. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { instancesOf } from '../../../shared/nodes/state/cluster-state.ts';
import { isInService, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import { isRestoring, isServing } from '../../../shared/store/table/cluster.ts';
import type { Memory } from '../../../shared/store/table/control-plane.ts';
import type { OwnAction } from '../actions.ts';
import { awaitSpare } from '../etcd/membership.ts';
import { possibleVoters } from '../recovery/quorum-loss.ts';
import { hasLostItsMember, isMarked, noteSickness } from '../scaling/node-to-remove.ts';
import { commitReplacement, reopenRequests } from '../scaling/replace-requests.ts';
import { forget } from '../state/records.ts';
import {
  awaitResume,
  type ControlPlane,
  inService,
  instanceOf,
  isFormer,
  isGone,
  machineOf,
  memberOf,
} from '../state/world.ts';
import { endRevival, revive } from './restart.ts';

export function repair(world: ControlPlane): Step<OwnAction> {
  if (!isServing(world.init)) return replaceUnjoined(world);
  const isDead = (id: string): boolean => machineOf(world, id)?.state === 'terminated';
  const instances = instancesOf(world, 'control-plane').filter(({ id }) => !isFormer(world, id) && !isDead(id));
  const plan = isUnknown(world.members) ? withoutQuorum : withQuorum;
  return combine([
    ...instances.map((instance) => plan(world, instance)),
    ...inService(world).map((instance) => noteSickness(world, instance)),
  ]);
}

/** A person can continue a launch hook before the join has begun. That instance would never init or restore. */
function replaceUnjoined(world: ControlPlane): Step<OwnAction> {
  const { init, wasInitialised, arrivals } = world;
  if (wasInitialised !== false && !isRestoring(init)) return undefined;
  const unjoined = inService(world).filter(
    ({ id }) => id !== init?.recovery?.founder && !arrivals.some((arrival) => arrival.id === id),
  );
  return combine(
    unjoined.map(
      (instance) =>
        awaitResume(world, instance.id, 'replacing it') ??
        act({ kind: 'terminate', subject: instance.id, instance, shrink: false }),
    ),
  );
}

function withQuorum(world: ControlPlane, instance: Instance): Step<OwnAction> {
  const { id } = instance;
  if (!isInService(instance)) return undefined;
  const member = memberOf(world, id);
  if (member?.isHealthy) return endRevival(world, id);
  const replace = (): Plan<OwnAction> =>
    awaitResume(world, id, 'replacing it') ??
    (member && awaitSpare(world, id, member)) ??
    commitReplacement(world, instance) ??
    act({ kind: 'terminate', subject: id, instance, shrink: false });
  // No successor can join beside a member that is unhealthy, so that one goes first.
  if (!member || (isMarked(world, instance) && hasLostItsMember(world, instance))) return replace();
  const isCutOff = member.isAnswering ? 'has lost touch with the others' : 'does not answer, though its machine runs';
  return (
    (member.isAnswering ? endRevival(world, id) : revive(world, instance, replace)) ??
    waitFor(id, 'partition', `its etcd member ${isCutOff}; nothing is changed unless you run "muster replace ${id}"`)
  );
}

/** Without a quorum no machine is given up, since it may hold the only copy of a write. */
function withoutQuorum(world: ControlPlane, instance: Instance): Step<OwnAction> {
  const { id } = instance;
  if (!possibleVoters(world).includes(id) || isGone(world, id)) return undefined;
  if (world.views.some(({ instanceId }) => instanceId === id)) return endRevival(world, id);
  const advice =
    'it has not come back, and etcd has no quorum: stop it, to have it started on another host, or terminate it in EC2 to give up its data';
  return revive(world, instance, () => waitFor(id, 'quorum-lost', advice));
}

/** Drops what was kept about instances that have gone. */
export function tidy(world: ControlPlane): Plan<OwnAction> {
  const isOver = (id: string): boolean => {
    const instance = instanceOf(world, id);
    return instance ? isTerminating(instance) : isGone(world, id);
  };
  const served = world.replaceRequests.filter(({ instanceId }) => isOver(instanceId));
  const isStale = (memory: Memory): boolean => {
    if (!('instanceId' in memory) || isRestoring(world.init)) return false;
    if (memory.about === 'shutdown') return !isUnknown(world.members) && !memberOf(world, memory.instanceId);
    return memory.about === 'survivor' || !instanceOf(world, memory.instanceId);
  };
  return combine<OwnAction>([
    ...served.map((request) => act({ kind: 'drop-replace-request', subject: request.instanceId, request })),
    reopenRequests(world),
    ...world.memories.filter(isStale).map(forget),
  ]);
}
