/** Puts the policies in force in a new cluster, before its first add-on can create a pod. */
import { OWN_POLICY } from '../../../shared/clients/kubernetes/admission-types.ts';
import type { Kubernetes, Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { SECOND, sleep } from '../../../shared/core/clock.ts';
import { isUnknown, observe } from '../../../shared/core/observed.ts';
import type { Context } from '../clients.ts';
import { wantedPolicies } from './observe.ts';
import { MARK, SKIP_LABEL } from './policies.ts';

/** An API server compiles new policies once a second. */
const [POLL_INTERVAL, TIME_LIMIT] = [SECOND / 4, 15 * SECOND];

/** A cluster is created even if this fails. `keepPodRoles` then tries again, and reports why. */
export async function installPodRoles(context: Context, kubernetes: Kubernetes, version: string): Promise<void> {
  const { isWanted, manifests } = wantedPolicies(context, version);
  if (!isWanted) return;
  const deadline = context.clock.now() + TIME_LIMIT;
  async function until(isDone: () => Promise<unknown>): Promise<void> {
    while (context.clock.now() < deadline && (await observe('API', isDone)) !== true) {
      await sleep(context.clock, POLL_INTERVAL);
    }
  }
  await until(() => writePolicies(kubernetes, manifests).then(() => true));
  await until(() => areInForce(kubernetes));
}

export async function writePolicies(kubernetes: Kubernetes, manifests: readonly Manifest[]): Promise<void> {
  for (const manifest of manifests) await kubernetes.writePolicy(manifest);
}

/** A `pending` pod is refused if the mutating policy skips it, and admitted if that finds its account. */
async function areInForce(kubernetes: Kubernetes): Promise<boolean> {
  const refusal = await observe('API', () => kubernetes.dryRunPod(pendingPod({ [SKIP_LABEL]: '' })));
  if (!isUnknown(refusal) || !refusal.unknown.includes(OWN_POLICY)) return false;
  await kubernetes.dryRunPod(pendingPod({}));
  return true;
}

function pendingPod(labels: Readonly<Record<string, string>>): Manifest {
  const metadata = { namespace: 'default', name: OWN_POLICY, labels, annotations: { [MARK]: 'pending' } };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'none', image: 'none' }] } };
}
