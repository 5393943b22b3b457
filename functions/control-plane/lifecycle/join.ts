/** What a control plane adds to a worker's join, once its turn has come. */

import { act, type Plan, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import type { JoinAction, Joiner } from '../../../shared/nodes/join/actions.ts';
import { whyNotReady } from '../../../shared/nodes/join/admission/exemption.ts';
import { isScriptResult } from '../../../shared/nodes/join/attempt.ts';
import { TIME_TO_REPORT } from '../../../shared/nodes/join/plan.ts';
import { revisionInUse } from '../../../shared/nodes/join/revisions.ts';
import type { JoinRules } from '../../../shared/nodes/join/rules.ts';
import { isTerminated } from '../../../shared/nodes/state/cluster-state.ts';
import { isHealthyVoter } from '../../../shared/nodes/state/etcd-members.ts';
import { saveRecord } from '../../../shared/nodes/state/plan.ts';
import { isRestoring } from '../../../shared/store/table/cluster.ts';
import { type JoinRecord, withTimeline } from '../../../shared/store/table/lifecycle.ts';
import type { OwnAction } from '../actions.ts';
import { removeMember } from '../etcd/membership.ts';
import { awaitSnapshot } from '../etcd/snapshot.ts';
import { finishRestore, recordRefusals, recoveryUnderWay, sendRestore } from '../recovery/restore.ts';
import { confirmJoin } from '../scaling/confirm-join.ts';
import { type ControlPlane, isBeforeKubeadm, isFormer, nodeOf, resetJoin } from '../state/world.ts';
import { awaitConfiguration } from '../upgrade/configure.ts';
import { nextLaunchContext, withJoinRevision } from '../upgrade/revision.ts';
import { joiningVersions } from '../upgrade/versions.ts';
import { admitJoin } from './admit.ts';
import { deregisterTarget, ensureTarget, isTarget } from './load-balancer.ts';

export function joinRules(world: ControlPlane): JoinRules<OwnAction> {
  return {
    // A machine that has run kubeadm may hold a voter, so it is replaced rather than wiped.
    mayWipe: false,
    launchContextOf: () => nextLaunchContext(world),
    admit: (admitted) => holdFormer(world, admitted) ?? admitJoin(world, admitted),
    sendKubeadm: (joiner) => holdFormer(world, joiner.record) ?? sendKubeadm(world, joiner),
    afterKubeadm: (joiner) =>
      holdFormer(world, joiner.record) ??
      awaitVoter(world, joiner) ??
      finishStart(world, joiner) ??
      awaitNetwork(world, joiner) ??
      serve(world, joiner) ??
      awaitFirstSnapshot(world, joiner),
    mayAbandon: (record) => mayAbandon(world, record),
    beforeAbandoning: (record) => holdFormer(world, record) ?? awaitKubeadm(world, record) ?? undo(world, record),
    beforeClosing: (record) => awaitKubeadm(world, record) ?? recordRefusals(world, record) ?? retireKey(world, record),
  };
}

/** A founder that has started the cluster is its last voter, and may have taken writes. */
function mayAbandon({ init, wasInitialised }: ControlPlane, { isInit, attempt }: JoinRecord): boolean {
  return !isInit || wasInitialised === false || (isRestoring(init) && !attempt.hasRunKubeadm);
}

/** The recovery stops it and has it terminated. */
function holdFormer(world: ControlPlane, { instanceId }: JoinRecord): Step<never> {
  return isFormer(world, instanceId)
    ? waitFor(instanceId, 'restoring', 'a recovery has overtaken its join')
    : undefined;
}

/** Settings that changed while it was being prepared would reach it only in part. */
function startOver(world: ControlPlane, { record }: Joiner): Step<JoinAction> {
  const versions = joiningVersions(world);
  if (!isBeforeKubeadm(record) || isUnknown(versions)) return undefined;
  const hasItsRevision = !record.revision || revisionInUse(world, record)?.id === record.revision;
  if (hasItsRevision && !awaitConfiguration(world, record.instanceId, versions)) return undefined;
  return saveRecord(withTimeline(resetJoin(record), world.now, 'the settings have changed, so it starts again'));
}

function sendKubeadm(world: ControlPlane, joiner: Joiner): Plan<OwnAction | JoinAction> {
  const { instanceId: subject, isInit, address = '' } = joiner.record;
  if (world.restoreRequest && isBeforeKubeadm(joiner.record))
    return waitFor(subject, 'restoring', 'it is ready for the restore');
  if (!isInit)
    return (
      confirmJoin(world, joiner.record) ??
      startOver(withJoinRevision(world, joiner.record), joiner) ??
      act({ kind: 'send-control-plane-join', subject, joiner })
    );
  const recovery = recoveryUnderWay(world);
  // No client may write to a machine that can still be thrown away, and an earlier target may have had its address.
  return (
    deregisterTarget(world, subject, address) ??
    (recovery ? sendRestore(world, recovery, joiner) : act({ kind: 'send-init', subject, joiner }))
  );
}

function awaitVoter({ members, readyApis }: ControlPlane, { instance, record }: Joiner): Step<never> {
  const { id } = instance;
  // Before init is recorded there is nothing to lose, so silence counts against the deadline.
  if (isUnknown(members))
    return record.isInit ? waitFor(id, 'etcd-unhealthy', members.unknown) : waitForSource(id, members);
  const member = members.find(({ address }) => address === record.address);
  if (!isHealthyVoter(member)) return waitFor(id, 'etcd-unhealthy', 'its etcd member is not a healthy voter yet');
  return readyApis.includes(member.address) ? undefined : waitFor(id, 'api-not-ready', 'its API server is not ready');
}

function awaitFirstSnapshot(world: ControlPlane, { record }: Joiner): Step<OwnAction> {
  return record.isInit
    ? awaitSnapshot(world, record.instanceId, `of the cluster that ${record.instanceId} started`)
    : undefined;
}

function finishStart(world: ControlPlane, joiner: Joiner): Step<OwnAction> {
  const recovery = recoveryUnderWay(world);
  if (recovery) return finishRestore(world, recovery, joiner);
  return world.init?.state === 'done' ? undefined : act({ kind: 'finish-init', subject: joiner.instance.id, joiner });
}

/** Until then its API server reaches no webhook, and would refuse writes that the others accept. */
function awaitNetwork(world: ControlPlane, { instance, record, deadline }: Joiner): Step<never> {
  const { exemption, now } = world;
  if (record.isInit || !exemption || now >= deadline || isTarget(world, record.address)) return undefined;
  if (isUnknown(exemption.configurations)) return waitForSource(instance.id, exemption.configurations);
  const node = nodeOf(world, instance);
  if (exemption.configurations.length === 0 || node?.isReady) return undefined;
  return waitFor(instance.id, 'node-not-ready', node ? whyNotReady(node, exemption) : 'its Node has not registered');
}

function serve(world: ControlPlane, { record }: Joiner): Step<OwnAction> {
  return ensureTarget(world, record.instanceId, record.address ?? '');
}

/** A join cannot be called back. Until it has ended or expired it may yet add a voter, so its machine must stay. */
function awaitKubeadm(world: ControlPlane, record: JoinRecord): Step<never> {
  const { now, joins, machines } = world;
  const { instanceId: id, attempt, deadline = now } = record;
  const limit = deadline + TIME_TO_REPORT;
  if (!attempt.tokenId || attempt.hasRunKubeadm || now >= limit || isFormer(world, id)) return undefined;
  const { invocation, machine } = joins.find((join) => join.id === id) ?? {};
  const isGone = isTerminated(machine) || isTerminated(knownOrNone(machines).find((each) => each.id === id));
  if (isGone || (invocation && !isUnknown(invocation) && isScriptResult(invocation))) return undefined;
  return waitFor(id, 'script-running', 'kubeadm join may still be changing the etcd membership', limit);
}

/** The member goes while its machine still runs, because its vote may be needed to remove it. */
function undo(world: ControlPlane, { instanceId, address, isInit, attempt }: JoinRecord): Step<OwnAction> {
  const { members } = world;
  const withdrawal = deregisterTarget(world, instanceId, address);
  if (withdrawal || isInit || !attempt.tokenId) return withdrawal;
  if (isUnknown(members)) return waitForSource(instanceId, members);
  const member = members.find((each) => each.address === address);
  return member && removeMember(world, instanceId, member);
}

function retireKey({ init }: ControlPlane, record: JoinRecord): Step<OwnAction> {
  if (!record.attempt.tokenId || record.isKeyRetired) return undefined;
  if (isRestoring(init))
    return waitFor(record.instanceId, 'restoring', 'its certificate key is retired after the restore');
  return act({ kind: 'retire-certificate-key', subject: record.instanceId, record });
}
