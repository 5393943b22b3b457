/** What a rotation does with the cluster's Secrets. */
import * as k8s from '@kubernetes/client-node';
import { type Call, hasStatus, ifFound } from './call.ts';
import { type Get, listAll, pageIn } from './list.ts';
import type { ObjectName, SecretRotation } from './types.ts';

const SECRETS = '/api/v1/secrets';
const NAMES_PER_PAGE = '200';
const ONLY_METADATA = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
const EXPIRED = 410;

function nameOf({ metadata }: k8s.V1Secret): ObjectName {
  return { namespace: metadata?.namespace ?? '', name: metadata?.name ?? '' };
}

/** Anyone can write anything into such a Secret. */
function keyIdIn({ data }: k8s.V1Secret): string | undefined {
  const [header = ''] = Buffer.from(data?.token ?? '', 'base64')
    .toString()
    .split('.');
  return /"kid":"([\w-]+)"/.exec(Buffer.from(header, 'base64url').toString())?.[1];
}

export function rotationCalls(call: Call, get: Get): SecretRotation {
  async function secretNames(token = ''): ReturnType<SecretRotation['secretNames']> {
    try {
      const query = { limit: NAMES_PER_PAGE, continue: token };
      const { items, metadata } = await get(SECRETS, query, pageIn<k8s.V1Secret>, { accept: ONLY_METADATA });
      return { names: items.map(nameOf), next: metadata.continue || undefined };
    } catch (error) {
      // A compaction ends a token, and the answer has one that goes on from the same name at the newest revision.
      if (hasStatus(error, EXPIRED) && error.continueToken) return secretNames(error.continueToken);
      throw error;
    }
  }

  async function patch({ namespace, name }: ObjectName, body: object): Promise<void> {
    const headers = k8s.setHeaderOptions('Content-Type', k8s.PatchStrategy.MergePatch);
    await ifFound(call(k8s.CoreV1Api, (api) => api.patchNamespacedSecret({ namespace, name, body }, headers)));
  }

  return {
    secretNames,
    rewriteSecret: (name) => patch(name, {}),
    reissueToken: (name) => patch(name, { data: { token: null } }),
    legacyTokens: () =>
      listAll(get, SECRETS, (secret: k8s.V1Secret) => ({ ...nameOf(secret), keyId: keyIdIn(secret) }), {
        fieldSelector: 'type=kubernetes.io/service-account-token',
      }),
  };
}
