import type { Secret } from '../../../shared/clients/aws/secrets.ts';
import type { Kubernetes, Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { hasSwitched } from '../../../shared/core/rotation-steps.ts';
import { type Authorities, trustedCertificates, trustedPublicKeys } from '../../../shared/pki/authorities.ts';
import { advanceRotation, beginRotation, cancelRotation, generationOf } from '../../../shared/pki/rotation.ts';
import { ifUnchanged } from '../../../shared/store/collection.ts';
import { readAuthorities, storeAuthorities } from '../../../shared/store/secrets.ts';
import { storeSigningKeys } from '../../../shared/store/signing-keys.ts';
import { CLUSTER_ID, epochOf, type InitRecord, inits } from '../../../shared/store/table/cluster.ts';
import { putState } from '../../../shared/store/table/control-plane.ts';
import { putRotationRequest, rotationRequests } from '../../../shared/store/table/requests.ts';
import type { Context } from '../clients.ts';
import type { ControlPlane } from '../state/world.ts';
import type { RotationAction } from './actions.ts';
import { credentialsOf } from './credentials.ts';
import { reissueTokens, rewritePage } from './patch-secrets.ts';

export async function applyRotation(
  action: RotationAction,
  context: Context,
  world: ControlPlane,
  init: InitRecord,
): Promise<void> {
  const now = context.clock.now();
  const change = (next: Change): Promise<void> => changeAuthorities(context, world, init, next);
  switch (action.kind) {
    case 'save-rotation-request':
      return context.save(putRotationRequest(world.rotationRequest, action.request));
    case 'record-credentials':
      return change((stored) => stored);
    case 'begin-rotation':
      return change((stored) => beginRotation(context.pki, stored, action.request, now));
    case 'advance-rotation':
      return change(async (stored) => {
        const next = await advanceRotation(context.pki, stored, now);
        if (hasSwitched(next.rotation) && !hasSwitched(stored.rotation)) await requireReplicas(context.authorities);
        return next;
      });
    case 'cancel-rotation':
      return change((stored) => cancelRotation(stored));
    case 'reissue-tokens':
      return reissueTokens(context.kubernetes(world.apiHost), action.secrets);
    case 'rewrite-secrets': {
      const next = await rewritePage(context.kubernetes(world.apiHost), action.from.next);
      return context.save(putState({ ...action.from, next }));
    }
  }
}

/** Without the new keys, a replica could not start the cluster from the snapshots that follow the switch. */
async function requireReplicas(authorities: Secret): Promise<void> {
  const [stale] = await authorities.staleReplicas();
  if (stale) throw new Error(`the new keys have not reached the secret's replica in ${stale.region}: ${stale.reason}`);
}

type Change = (stored: Authorities) => Authorities | Promise<Authorities>;

/** The secret comes first and the table last, so the table never has a step that something else lacks. */
async function changeAuthorities(
  context: Context,
  world: ControlPlane,
  init: InitRecord,
  change: Change,
): Promise<void> {
  const stored = await readAuthorities(context.authorities);
  const recorded = init.credentials?.generation ?? 0;
  if (generationOf(stored) < recorded) throw new Error(`the authorities' secret lacks generation ${recorded} so far`);
  // A secret that is ahead has had its change, from a function that died before it wrote the table.
  const authorities = generationOf(stored) > recorded ? stored : await change(stored);
  if (authorities !== stored) await storeAuthorities(context.authorities, authorities);
  if (generationOf(authorities) > 0) await publish(context, context.kubernetes(world.apiHost), authorities);

  // Workers join with the step before until the table has this one, however long the secret has had it.
  const since = (generationOf(authorities) === recorded && init.credentials?.rotation?.since) || context.clock.now();
  const request = world.rotationRequest;
  const skipsWindow = request?.skipsWindow ?? authorities.rotation?.skipsWindow;
  const rotation = authorities.rotation && { ...authorities.rotation, since, skipsWindow };
  const credentials = {
    ...credentialsOf(context.pki, { ...authorities, rotation }, epochOf(init)),
    cancelledAt: request?.isCancelled ? context.clock.now() : init.credentials?.cancelledAt,
  };
  const hasEnded = request && !rotation && (request.isCancelled || init.credentials?.rotation);
  await context.save(
    inits.put(CLUSTER_ID, { ...init, credentials }),
    ...(hasEnded ? [ifUnchanged(request, rotationRequests.remove(CLUSTER_ID))] : []),
  );
  if (rotation) await context.wake('reconcile');
}

async function publish(context: Context, kubernetes: Kubernetes, authorities: Authorities): Promise<void> {
  const { issuerBucket } = context.spec;
  await storeSigningKeys(context.signingKeys, authorities);
  if (issuerBucket) await context.issuer.publishKeys(issuerBucket, trustedPublicKeys(authorities));
  const { lastSwitch } = authorities;
  const info = lastSwitch && (await context.backupBucket.readClusterInfo());
  if (info) await context.backupBucket.writeClusterInfo({ ...info, lastSwitch });
  await kubernetes.amend(extensionAuthentication(authorities));
}

/** Extension API servers trust what this lists. The API servers add to it, and remove only what has expired. */
function extensionAuthentication(authorities: Authorities): Manifest {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'kube-system', name: 'extension-apiserver-authentication' },
    data: {
      'client-ca-file': trustedCertificates(authorities, 'kubernetes'),
      'requestheader-client-ca-file': trustedCertificates(authorities, 'frontProxy'),
    },
  };
}
