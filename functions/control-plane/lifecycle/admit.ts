/** Decides which launching control-plane node goes next. The first runs init, and the others join one at a time. */
import { etcdVolumeOf } from '../../../shared/clients/aws/ec2.ts';
import { act, type Plan, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { JoinAction } from '../../../shared/nodes/join/actions.ts';
import { isHealthyVoter } from '../../../shared/nodes/state/etcd-members.ts';
import { isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import { saveRecord } from '../../../shared/nodes/state/plan.ts';
import type { JoinRecord } from '../../../shared/store/table/lifecycle.ts';
import type { OwnAction } from '../actions.ts';
import { describeMember, votersOf } from '../etcd/membership.ts';
import { awaitSnapshot } from '../etcd/snapshot.ts';
import { awaitEtcdSpace } from '../etcd/space.ts';
import { claimRestore, recoveryUnderWay } from '../recovery/restore.ts';
import { wantedVoters } from '../scaling/size.ts';
import { awaitResume, type ControlPlane, isFormer, joinInProgress, machineOf, memberOf } from '../state/world.ts';
import { awaitConfiguration } from '../upgrade/configure.ts';
import { withJoinRevision } from '../upgrade/revision.ts';
import { joiningVersions } from '../upgrade/versions.ts';
import { awaitSuccessor } from './termination.ts';

const TIME_TO_SHOW_VOLUME = 5 * MINUTE;

export function admitJoin(world: ControlPlane, admitted: JoinRecord): Plan<OwnAction | JoinAction> {
  const { init, machines } = world;
  const id = admitted.instanceId;
  const held = awaitTurn(world, id);
  if (held) return held;

  if (isUnknown(machines)) return waitForSource(id, machines);
  const machine = machineOf(world, id);
  if (!machine?.address) return waitFor(id, 'instance-not-listed', 'EC2 does not show its address yet');
  const record = { ...admitted, address: machine.address, etcdVolumeId: etcdVolumeOf(machine) };
  // An app that overrides the launch template's volumes may have dropped it, so the wait ends.
  const limit = (admitted.timeline[0]?.at ?? 0) + TIME_TO_SHOW_VOLUME;
  if (!record.etcdVolumeId && machine.mounts.length > 0 && world.now < limit)
    return waitFor(id, 'instance-not-listed', 'EC2 does not show its volume for etcd yet', limit);

  const recovery = recoveryUnderWay(world);
  if (recovery) return claimRestore(world, recovery, record);
  // While a restore is requested, the machine is only prepared, which proves that it could run the restore.
  if (init?.state === 'done' && world.restoreRequest) return saveRecord(record);
  if (init?.state === 'done') {
    const joining = withJoinRevision(world, record);
    return awaitEtcdSpace(joining, id) ?? awaitHealthyCluster(world, id) ?? admitToJoin(joining, record);
  }
  return awaitInitAllowed(world, id) ?? act({ kind: 'claim-init', subject: id, record: { ...record, isInit: true } });
}

function admitToJoin(world: ControlPlane, record: JoinRecord): Plan<JoinAction> {
  const versions = joiningVersions(world);
  if (isUnknown(versions)) return waitForSource(record.instanceId, versions);
  return awaitConfiguration(world, record.instanceId, versions) ?? saveRecord({ ...record, versions });
}

function awaitTurn(world: ControlPlane, id: string): Step<never> {
  const candidates = world.joins.filter(
    ({ id, record, instance }) => record && instance && !isTerminating(instance) && !isFormer(world, id),
  );
  const running = candidates.find((join) => machineOf(world, join.id)?.state === 'running');
  const first = joinInProgress(world)?.instanceId ?? running?.id ?? candidates[0]?.id;
  if (first === id) return undefined;
  return waitFor(id, 'membership-changing', `control-plane nodes join one at a time: ${first ?? 'another'} is first`);
}

/** Init may run only if the authorities have never served a cluster, and no other machine may be running it. */
function awaitInitAllowed({ init, wasInitialised }: ControlPlane, id: string): Step<never> {
  if (isUnknown(wasInitialised)) return waitForSource(id, wasInitialised);
  if (!init && !wasInitialised) return undefined;
  const detail = init ? `${init.instanceId} began init, and is not confirmed terminated` : 'the init record is missing';
  return waitFor(id, 'cluster-not-initialised', detail);
}

/** etcd and kubeadm refuse a new member beside one that is unhealthy, which is why repair removes first. */
function awaitHealthyCluster(world: ControlPlane, id: string): Step<OwnAction> {
  const { members, terminations, targets } = world;
  if (isUnknown(members)) return waitForSource(id, members);
  const unhealthy = members.find((member) => !isHealthyVoter(member));
  if (unhealthy) return waitFor(id, 'etcd-unhealthy', `${describeMember(unhealthy)} is not a healthy voter`);

  const leaving = terminations.filter((each) => each.record && memberOf(world, each.id));
  const isAlone = members.length === 1;
  // The last voter, and any voter that awaits its successor, is waiting for this join and must not block it.
  const changing = leaving.find((each) => !isAlone && !awaitSuccessor(world, each));
  if (changing) return waitFor(id, 'membership-changing', `${changing.id} is leaving`);
  if (votersOf(world).length - leaving.length >= wantedVoters(world)) {
    return waitFor(id, 'membership-changing', 'the control plane needs no further member');
  }

  if (isUnknown(targets)) return waitForSource(id, targets);
  return (
    // A hook cannot hold the last voter for ever, so its successor is not paused.
    (isAlone && leaving.length > 0 ? undefined : awaitResume(world, id, 'its join')) ??
    (targets.some(({ state }) => state === 'healthy')
      ? undefined
      : waitFor(id, 'api-not-ready', 'the load balancer has no healthy API server yet')) ??
    // Two voters lose their quorum if either fails, so a snapshot is taken first.
    (isAlone ? awaitSnapshot(world, id, `before ${id} becomes the second voter`) : undefined)
  );
}
