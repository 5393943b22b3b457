import type { Kubernetes } from '../../shared/clients/kubernetes/types.ts';
import { DAY } from '../../shared/core/clock.ts';
import { isUnknown } from '../../shared/core/observed.ts';
import { isLeaveAction } from '../../shared/nodes/drain/actions.ts';
import { applyLeaveAction } from '../../shared/nodes/drain/apply.ts';
import type { Joiner } from '../../shared/nodes/join/actions.ts';
import { applyJoinAction, sendJoin } from '../../shared/nodes/join/apply.ts';
import { specToSend } from '../../shared/nodes/join/revisions/plan.ts';
import { joinFiles } from '../../shared/nodes/kubeadm/files.ts';
import { emptyGroup, refillGroup } from '../../shared/nodes/state/hibernation.ts';
import { terminateOrAbandon } from '../../shared/nodes/state/terminate.ts';
import { trustedCertificates } from '../../shared/pki/authorities.ts';
import { ifUnchanged } from '../../shared/store/collection.ts';
import { issueCertificateKey, readAuthorities } from '../../shared/store/secrets.ts';
import { CLUSTER_ID, configurations, type InitRecord, inits } from '../../shared/store/table/cluster.ts';
import { putState, removeState, type Shutdown } from '../../shared/store/table/control-plane.ts';
import { changeHibernation } from '../../shared/store/table/hibernation.ts';
import { putFailure, putRecord } from '../../shared/store/table/lifecycle.ts';
import { putCommitted, replaceRequests, snapshotRequests } from '../../shared/store/table/requests.ts';
import type { ActionOf, ControlPlaneAction } from './actions.ts';
import type { Context } from './clients.ts';
import { compact, defragment } from './etcd/apply.ts';
import { retireCertificateKey, uploadCertificates } from './kubeadm/certificate-key.ts';
import { keyFiles, localApiEndpoint } from './kubeadm/files.ts';
import { claimInit, finishInit, recordInitDone, sendInit } from './kubeadm/init.ts';
import { grantFunctionRights } from './kubeadm/rbac.ts';
import { sendAudit } from './lifecycle/audit-log.ts';
import type { ControlPlaneSnapshot } from './observe.ts';
import { writePolicies } from './pod-roles/install.ts';
import { applyRecovery } from './recovery/apply.ts';
import { applyRotation } from './rotation/apply.ts';
import { oldestKeyInUse } from './rotation/rewrite.ts';
import { findState } from './state/records.ts';
import type { ControlPlane } from './state/world.ts';
import { recordApiCalls } from './upgrade/api-calls.ts';
import { applyVolumeAction } from './volumes/apply.ts';

export async function applyControlPlane(
  action: ControlPlaneAction,
  pass: Context,
  world: ControlPlaneSnapshot,
): Promise<void> {
  if (isUnknown(world)) throw new Error(`${action.kind} was planned without a snapshot`);
  const context = 'joiner' in action ? { ...pass, spec: specToSend(action.joiner) } : pass;
  const { autoScaling, targets, etcd, spec, save } = context;
  const kubernetes = context.kubernetes(world.apiHost);
  const init: InitRecord = world.init ?? { state: 'claimed', kubernetesVersion: spec.kubernetesVersion };
  if (isLeaveAction(action)) return applyLeaveAction(action, context, kubernetes);

  switch (action.kind) {
    case 'claim-init':
      return claimInit(context, action.record);
    case 'send-init':
      return sendInit(context, action.joiner, init);
    case 'finish-init':
      await grantFunctionRights(context.kubernetes(action.joiner.record.address ?? ''));
      return finishInit(context, action.joiner, init);
    case 'restore-init-record':
      return recordInitDone(context, init);
    case 'release-init':
      return save(inits.remove(CLUSTER_ID));
    case 'send-control-plane-join':
      return sendControlPlaneJoin(context, kubernetes, action.joiner, world);
    case 'retire-certificate-key':
      await retireCertificateKey(context.certificateKeys, kubernetes, action.subject);
      return save(putRecord({ ...action.record, isKeyRetired: true }));
    case 'configure':
      return applyObjectSet(context, kubernetes, action, world);
    case 'write-policies':
      return writePolicies(kubernetes, action.manifests);
    case 'delete-policies':
      for (const manifest of action.manifests) await kubernetes.deletePolicy(manifest);
      return;
    case 'record-versions':
      await save(inits.put(CLUSTER_ID, { ...init, ...action.versions }));
      await Promise.all([context.wake('addons'), context.wake('reconcile')]);
      return;
    case 'record-failure':
      return save(putFailure(action.failure, spec));
    case 'register-target':
      return targets.register(action.address);
    case 'deregister-target':
      return targets.deregister(action.address);
    case 'send-shutdown':
      return sendShutdown(context, action.shutdown);
    case 'send-audit':
      return sendAudit(context, action.upload, action.recipient);
    case 'move-leader':
      return etcd.moveLeader(action.from.address, action.to.id);
    case 'remove-member':
      return removeMember(context, world, action);
    case 'compact':
      return compact(context, action.through, action.revision);
    case 'defragment':
      return defragment(context, world, action.member);
    case 'disarm':
      return etcd.disarm(action.through.address);
    case 'resize':
      return autoScaling.resize(action.group, action.size);
    case 'empty-group':
      return emptyGroup(autoScaling, action.group);
    case 'wake-control-plane':
      await refillGroup(autoScaling, action.sizes);
      await save(changeHibernation(action.hibernation, { stopsControlPlane: undefined }));
      return context.wake('reconcile');
    case 'protect':
    case 'unprotect':
      return autoScaling.protect(action.instance, action.kind === 'protect');
    case 'terminate':
      return terminateOrAbandon(context, action.instance, { shrink: action.shrink });
    case 'exit-standby':
      return autoScaling.exitStandby(action.instance);
    case 'attach':
      return autoScaling.attach(action.group, action.subject);
    case 'start-machine':
      return context.power.start(action.subject);
    case 'reboot-machine':
      await context.power.reboot(action.subject);
      return save(putState(action.restart));
    case 'ask-for-snapshot':
      return askForSnapshot(context, action.purpose);
    case 'warn': {
      const { node, message } = action;
      await kubernetes.recordEvent(node, { type: 'Warning', reason: 'PreflightFailed', message, at: world.now });
      return save(putState({ about: 'warning', message, at: world.now }));
    }
    case 'commit-replace-request':
      return save(putCommitted('control-plane', action.request, action.isCommitted));
    case 'drop-replace-request':
      return save(ifUnchanged(action.request, replaceRequests('control-plane').remove(action.subject)));
    case 'record-api-calls':
      return recordApiCalls(context, world);
    case 'save-state':
      return save(putState(action.stateRecord));
    case 'delete-state':
      return save(removeState(action.stateRecord));
    case 'begin-recovery':
    case 'amend-recovery':
    case 'send-halt':
    case 'send-salvage':
    case 'claim-restore':
    case 'send-restore':
    case 'finish-restore':
      return applyRecovery(action, context, init);
    case 'save-rotation-request':
    case 'record-credentials':
    case 'begin-rotation':
    case 'advance-rotation':
    case 'cancel-rotation':
    case 'reissue-tokens':
    case 'rewrite-secrets':
      return applyRotation(action, context, world, init);
    case 'tag-volume':
    case 'snapshot-volume':
    case 'copy-volume':
    case 'attach-volume':
    case 'detach-volume':
    case 'delete-volume':
    case 'delete-volume-snapshot':
      return applyVolumeAction(action, context);
    default:
      return applyJoinAction(action, context, kubernetes);
  }
}

async function sendShutdown({ batcher, ownDocuments, save }: Context, shutdown: Shutdown): Promise<void> {
  const entry = { instanceId: shutdown.instanceId, attempt: 1, expiresAt: shutdown.deadline };
  const commandId = await batcher({ document: ownDocuments.shutdown, parameters: {} }, entry);
  await save(putState({ ...shutdown, commandId }));
}

async function removeMember(context: Context, world: ControlPlane, action: ActionOf<'remove-member'>): Promise<void> {
  const { member, through } = action;
  const voters = findState(world, 'voters');
  if (voters && !member.isLearner) await context.save(putState({ ...voters, removing: member.name }));
  // Deregisters again, since the read that showed no target may have been stale.
  if (member.isHealthy) await context.targets.deregister(member.address);
  await context.etcd.removeMember(through.address, member.id);
}

async function askForSnapshot({ clock, save, wake }: Context, purpose: string): Promise<void> {
  const at = clock.now();
  await save(snapshotRequests.put(purpose, { purpose, at }, at + DAY), putState({ about: 'snapshot', purpose, at }));
  await wake('backup');
}

function sendControlPlaneJoin(
  context: Context,
  kubernetes: Kubernetes,
  joiner: Joiner,
  world: ControlPlane,
): Promise<void> {
  return sendJoin(context, kubernetes, joiner, async (token) => {
    const authorities = await readAuthorities(context.authorities);
    const certificateKey = await issueCertificateKey(context.certificateKeys, joiner.instance.id);
    await uploadCertificates(kubernetes, authorities, certificateKey, token);
    const controlPlane = { certificateKey, localAPIEndpoint: localApiEndpoint(joiner) };
    const authority = trustedCertificates(authorities, 'kubernetes');
    const join = { token: token.value, authority, generation: authorities.generation, controlPlane };
    return { ...joinFiles(joiner.instance, context, join), ...keyFiles(authorities, oldestKeyInUse(world)) };
  });
}

async function applyObjectSet(
  context: Context,
  kubernetes: Kubernetes,
  { part, hash }: ActionOf<'configure'>,
  { configured }: ControlPlane,
): Promise<void> {
  const { name, objects = [], patches = [] } = part;
  // Clears the hash first: if this is interrupted and the spec is rolled back, the old hash must not look current.
  const before = configured.find((each) => each.name === name);
  await context.save(configurations.put(name, { name, objects: before?.objects }));
  await Promise.all(objects.map((object) => kubernetes.apply(object)));
  for (const patch of patches) await kubernetes.amend(patch);
  await context.save(configurations.put(name, { name, hash, objects }));
  if (objects.length > 0) await context.wake('join');
}
