import type { Kubernetes, Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { isUnknown, type Observed, observe } from '../../../shared/core/observed.ts';
import { contains } from '../../../shared/nodes/kubeadm/drift.ts';
import type { MemberHealth } from '../../../shared/nodes/state/etcd-members.ts';
import { mutatingPolicyStage } from '../../../shared/spec/node-files/mutating-policies.ts';
import { minorOf } from '../../../shared/spec/versions/versions.ts';
import type { Context } from '../clients.ts';
import { podRolePolicies } from './policies.ts';

export interface PodRoles {
  readonly isWanted: boolean;
  readonly policies: readonly { readonly manifest: Manifest; readonly state: 'missing' | 'changed' | 'current' }[];
  /** Whether every API server can run them. Asked only while none of them exists. */
  readonly isServedByAll?: boolean;
}

/** `version` is the oldest API server's. */
export function wantedPolicies(
  { spec, region }: Context,
  version: string,
): { isWanted: boolean; manifests: Manifest[] } {
  const stage = mutatingPolicyStage(spec, version);
  const manifests = podRolePolicies({ region, isBeta: stage === 'beta', minor: minorOf(version) });
  return { isWanted: stage !== 'off' && spec.podRoles !== false, manifests };
}

export async function readPodRoles(
  context: Context,
  kubernetes: Kubernetes,
  version: string,
  members: Observed<readonly MemberHealth[]>,
): Promise<PodRoles> {
  const { isWanted, manifests } = wantedPolicies(context, version);
  const policies = await Promise.all(
    manifests.map(async (manifest) => ({ manifest, state: stateOf(await kubernetes.readPolicy(manifest), manifest) })),
  );
  if (!isWanted || isUnknown(members) || policies.some(({ state }) => state !== 'missing'))
    return { isWanted, policies };
  const answers = await Promise.all(
    members.map(({ address }) => observe('API', () => context.kubernetes(address).servesMutatingPolicies())),
  );
  return { isWanted, policies, isServedByAll: answers.every((answer) => answer === true) };
}

/** The version is not compared: in an upgrade, API servers differ in the one that they serve. */
function stateOf(found: object | undefined, { metadata, spec }: Manifest): PodRoles['policies'][number]['state'] {
  if (!found) return 'missing';
  return contains(found, { metadata, spec }) ? 'current' : 'changed';
}
