import type { Snapshot } from '../../../shared/clients/snapshots/snapshots.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { PORTS } from '../../../shared/core/names.ts';
import type { Joiner } from '../../../shared/nodes/join/actions.ts';
import { sendScript } from '../../../shared/nodes/join/apply.ts';
import { isNodeOf } from '../../../shared/nodes/state/cluster-state.ts';
import { withQuotaFor } from '../../../shared/spec/etcd-quota.ts';
import { ifUnchanged } from '../../../shared/store/collection.ts';
import { readAuthorities } from '../../../shared/store/secrets.ts';
import { CLUSTER_ID, type InitRecord, inits, type Recovery } from '../../../shared/store/table/cluster.ts';
import type { Survivor } from '../../../shared/store/table/control-plane.ts';
import { putState } from '../../../shared/store/table/control-plane.ts';
import { putRecord, withTimeline } from '../../../shared/store/table/lifecycle.ts';
import { restoreRequests } from '../../../shared/store/table/requests.ts';
import type { Context } from '../clients.ts';
import { curlConfiguration } from '../curl.ts';
import { initFiles } from '../kubeadm/files.ts';
import { grantNodeRights, soleVoter, wakeDependants } from '../kubeadm/init.ts';
import type { RecoveryAction } from './actions.ts';

const TIME_TO_SALVAGE = 15 * MINUTE;

export async function applyRecovery(action: RecoveryAction, context: Context, init: InitRecord): Promise<void> {
  const { save } = context;
  switch (action.kind) {
    case 'begin-recovery': {
      const { recovery, request, spares } = action;
      const met = request ? [ifUnchanged(request, restoreRequests.remove(CLUSTER_ID))] : [];
      return save(inits.put(CLUSTER_ID, { ...init, recovery }), ...met, ...spares.map(putRecord));
    }
    case 'amend-recovery':
      return save(inits.put(CLUSTER_ID, { ...init, recovery: action.recovery }));
    case 'send-halt':
      return sendToSurvivor(context, action.survivor, context.ownDocuments.halt);
    case 'send-salvage':
      return sendSalvage(context, action.survivor, init);
    case 'claim-restore':
      return save(inits.put(CLUSTER_ID, { ...init, recovery: action.recovery }), putRecord(action.record));
    case 'send-restore':
      return sendRestore(context, action.joiner, action.snapshots, init);
    case 'finish-restore':
      return finishRestore(context, action.joiner, action.recovery, init);
  }
}

async function sendToSurvivor(
  context: Context,
  survivor: Survivor,
  document: string,
  envelope?: string,
): Promise<void> {
  const { instanceId, attempt } = survivor;
  const expiresAt = context.clock.now() + TIME_TO_SALVAGE;
  const id = await context.batcher({ document, parameters: {} }, { instanceId, attempt, expiresAt, envelope });
  await context.save(putState({ ...survivor, command: { id, expiresAt } }));
}

async function sendSalvage(context: Context, survivor: Survivor, { kubernetesVersion }: InitRecord): Promise<void> {
  const { data, recipient } = survivor;
  if (!data || !recipient) throw new Error('a salvage was planned for a machine that has no data');
  const address = await context.snapshots.uploadAddress(
    { ...data, kubernetesVersion, takenAt: context.clock.now() },
    TIME_TO_SALVAGE,
  );
  const envelope = await context.seal(recipient, { upload: curlConfiguration(address) });
  await sendToSurvivor(context, survivor, context.ownDocuments.salvage, envelope);
}

async function sendRestore(
  context: Context,
  joiner: Joiner,
  snapshots: readonly Snapshot[],
  init: InitRecord,
): Promise<void> {
  const lifetime = joiner.deadline - context.clock.now() + MINUTE;
  const downloads = await Promise.all(
    snapshots.map(async (snapshot) => [
      `snapshots/${snapshot.id}`,
      curlConfiguration(await context.snapshots.downloadAddress(snapshot, lifetime)),
    ]),
  );
  const files = {
    ...initFiles(
      joiner,
      { ...context, spec: withQuotaFor(context.spec, snapshots) },
      await readAuthorities(context.authorities),
      init,
    ),
    ...Object.fromEntries(downloads),
    candidates: snapshots.map(({ id }) => `${id}\n`).join(''),
    'peer-url': `https://${joiner.record.address}:${PORTS.etcdPeer}`,
  };
  const dispatch = { document: context.ownDocuments.restore, parameters: { ApiHost: context.spec.apiHost } };
  await sendScript(context, joiner, dispatch, 'restore', files);
}

async function finishRestore(
  context: Context,
  { instance, record }: Joiner,
  recovery: Recovery,
  init: InitRecord,
): Promise<void> {
  const now = context.clock.now();
  // Its kubelet has taken that Node over, and would run pods that Muster may not drain. No client has reached it yet.
  const node = (await context.kubernetes(record.address ?? '').nodes()).find(({ name }) => name === instance.id);
  if (node && !isNodeOf(node, instance)) {
    const failure = `the snapshot holds a Node named ${node.name}, which is not this machine's`;
    return context.save(putRecord(withTimeline({ ...record, failure }, now, `giving up: ${failure}`)));
  }
  await grantNodeRights(context, record);
  await context.save(
    inits.put(CLUSTER_ID, { ...init, recovery }),
    soleVoter(record, now),
    putRecord(withTimeline(record, now, `the cluster is restored from snapshot ${recovery.restored?.snapshotId}`)),
  );
  await wakeDependants(context);
}
