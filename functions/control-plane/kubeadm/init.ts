/** Applies the actions of `kubeadm init`, which runs once in a cluster's life. */
import type { Write } from '../../../shared/clients/aws/table.ts';
import type { Joiner } from '../../../shared/nodes/join/actions.ts';
import { sendScript } from '../../../shared/nodes/join/apply.ts';
import { markInitialised, readAuthorities } from '../../../shared/store/secrets.ts';
import { CLUSTER_ID, type InitRecord, inits } from '../../../shared/store/table/cluster.ts';
import { putState } from '../../../shared/store/table/control-plane.ts';
import { type JoinRecord, putRecord, withTimeline } from '../../../shared/store/table/lifecycle.ts';
import type { Context } from '../clients.ts';
import { installPodRoles } from '../pod-roles/install.ts';
import { volumeIn } from '../volumes/members.ts';
import { initFiles } from './files.ts';
import { updateKubeProxyHost } from './kube-proxy.ts';
import { NODE_RBAC } from './rbac.ts';

export function claimInit({ spec, save }: Context, record: JoinRecord): Promise<void> {
  const { kubernetesVersion, etcdVersion } = spec;
  const claim = { state: 'claimed', instanceId: record.instanceId, kubernetesVersion, etcdVersion } as const;
  return save(inits.put(CLUSTER_ID, claim), putRecord(record));
}

export async function sendInit(context: Context, joiner: Joiner, init: InitRecord): Promise<void> {
  const files = initFiles(joiner, context, await readAuthorities(context.authorities), init);
  const dispatch = { document: context.ownDocuments.init, parameters: { ApiHost: context.spec.apiHost } };
  await sendScript(context, joiner, dispatch, 'kubeadm init', files);
}

export async function finishInit(context: Context, { record }: Joiner, claim: InitRecord): Promise<void> {
  await grantNodeRights(context, record);
  await installPodRoles(context, context.kubernetes(record.address ?? ''), claim.kubernetesVersion);
  await markInitialised(context.authorities);
  const now = context.clock.now();
  await context.save(putRecord(withTimeline(record, now, 'the cluster is initialised')), soleVoter(record, now));
  await recordInitDone(context, claim);
}

export async function recordInitDone(context: Context, claim: InitRecord): Promise<void> {
  await context.save(inits.put(CLUSTER_ID, { ...claim, state: 'done' }));
  await wakeDependants(context);
}

/** Grants what nodes need in order to use a cluster that has just been initialised or restored. */
export async function grantNodeRights(context: Context, firstNode: JoinRecord): Promise<void> {
  const kubernetes = context.kubernetes(firstNode.address ?? '');
  await Promise.all(NODE_RBAC.map((manifest) => kubernetes.apply(manifest)));
  if (context.spec.startFrom) await updateKubeProxyHost(kubernetes, context.spec.apiHost);
}

export function soleVoter(firstNode: JoinRecord, since: number): Write {
  return putState({ about: 'voters', voters: [{ name: firstNode.instanceId, since, volume: volumeIn(firstNode) }] });
}

export async function wakeDependants({ wake }: Context): Promise<void> {
  await Promise.all([wake('addons'), wake('join')]);
}
