/** Repairs broken control-plane nodes that their group still lists. It obeys the quorum rule, and has no preflight. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { instancesOf } from '../../../shared/nodes/state/cluster-state.ts';
import { isInService, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import { isRestoring, isServing } from '../../../shared/store/table/cluster.ts';
import type { StateRecord } from '../../../shared/store/table/control-plane.ts';
import { type OwnAction, terminate } from '../actions.ts';
import { awaitQuorumWithout } from '../etcd/membership.ts';
import { possibleVoters } from '../recovery/quorum-loss.ts';
import { hasLostItsMember, isReplaceRequested, recordUnhealthy } from '../scaling/node-to-remove.ts';
import { commitReplacement, reopenRequests } from '../scaling/replace-requests.ts';
import { deleteState } from '../state/records.ts';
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
import { endRestart, restartMachine } from './restart.ts';

export function repairNodes(world: ControlPlane): Step<OwnAction> {
  if (!isServing(world.init)) return replaceUnjoined(world);
  const isDead = (id: string): boolean => machineOf(world, id)?.state === 'terminated';
  const instances = instancesOf(world, 'control-plane').filter(({ id }) => !isFormer(world, id) && !isDead(id));
  const plan = isUnknown(world.members) ? repairWithoutQuorum : repairWithQuorum;
  return combine([
    ...instances.map((instance) => plan(world, instance)),
    ...inService(world).map((instance) => recordUnhealthy(world, instance)),
  ]);
}

/** A person can continue a launch hook before the join has begun. That instance would never init or restore. */
function replaceUnjoined(world: ControlPlane): Step<OwnAction> {
  const { init, wasInitialised, joins } = world;
  if (wasInitialised !== false && !isRestoring(init)) return undefined;
  const unjoined = inService(world).filter(
    ({ id }) => id !== init?.recovery?.firstNode && !joins.some((join) => join.id === id),
  );
  return combine(unjoined.map((instance) => awaitResume(world, instance.id, 'replacing it') ?? terminate(instance)));
}

function repairWithQuorum(world: ControlPlane, instance: Instance): Step<OwnAction> {
  const { id } = instance;
  if (!isInService(instance)) return undefined;
  const member = memberOf(world, id);
  if (member?.isHealthy) return endRestart(world, id);
  const replace = (): Plan<OwnAction> =>
    awaitResume(world, id, 'replacing it') ??
    (member && awaitQuorumWithout(world, id, member)) ??
    commitReplacement(world, instance) ??
    terminate(instance);
  // No successor can join while a member is unhealthy, so the member is removed first.
  if (!member || (isReplaceRequested(world, instance) && hasLostItsMember(world, instance))) return replace();
  const isCutOff = member.isAnswering ? 'has lost touch with the others' : 'does not answer, though its machine runs';
  return (
    (member.isAnswering ? endRestart(world, id) : restartMachine(world, instance, replace)) ??
    waitFor(id, 'partition', `its etcd member ${isCutOff}; nothing is changed unless you run "muster replace ${id}"`)
  );
}

/** Without a quorum no machine is terminated, since it may hold the only copy of a write. */
function repairWithoutQuorum(world: ControlPlane, instance: Instance): Step<OwnAction> {
  const { id } = instance;
  if (!possibleVoters(world).includes(id) || isGone(world, id)) return undefined;
  if (world.views.some(({ instanceId }) => instanceId === id)) return endRestart(world, id);
  const advice =
    'it has not come back, and etcd has no quorum: stop it, to have it started on another host, or terminate it in EC2, which lets a recovery begin';
  return restartMachine(world, instance, () => waitFor(id, 'quorum-lost', advice));
}

/** Deletes the requests and state records of instances that are gone. */
export function removeStaleRecords(world: ControlPlane): Plan<OwnAction> {
  const isOver = (id: string): boolean => {
    const instance = instanceOf(world, id);
    return instance ? isTerminating(instance) : isGone(world, id);
  };
  const served = world.replaceRequests.filter(({ instanceId }) => isOver(instanceId));
  const isStale = (stateRecord: StateRecord): boolean => {
    if (!('instanceId' in stateRecord) || isRestoring(world.init)) return false;
    if (stateRecord.about === 'shutdown') return !isUnknown(world.members) && !memberOf(world, stateRecord.instanceId);
    return stateRecord.about === 'survivor' || !instanceOf(world, stateRecord.instanceId);
  };
  return combine<OwnAction>([
    ...served.map((request) => act({ kind: 'drop-replace-request', subject: request.instanceId, request })),
    reopenRequests(world),
    ...world.stateRecords.filter(isStale).map(deleteState),
  ]);
}
