/** The Secrets of the in-memory Kubernetes, as far as a rotation is concerned. */
import type { ObjectName, SecretRotation } from '../../../shared/clients/kubernetes/types.ts';
import { apiError, keyOf, type Store, type StoredSecret } from '../kubernetes/store.ts';
import { publicKeysIn } from './machine-keys.ts';

export const LEGACY_TOKEN = 'kubernetes.io/service-account-token';
/** An API server may return fewer than it was asked for. */
const PAGE_SIZE = 3;

/** Muster's own Secrets have no label `app`. */
export function putUsersSecret(store: Store, name: ObjectName, type = 'Opaque', data = {}): void {
  store.secrets.put({ ...name, uid: store.newUid(), type, labels: { app: name.name }, data });
}

/** The controller manager signs a token into it. */
export function putLegacyToken(store: Store, name: ObjectName): void {
  const signer = store.secrets.servedWith?.serviceAccount.signer ?? '';
  const keyId = signer.replace(/^service-accounts-?/, 'id of public key ').trim();
  putUsersSecret(store, name, LEGACY_TOKEN, { token: Buffer.from(keyId) });
}

export function tokenSignerOf({ type, data }: StoredSecret): string | undefined {
  return type === LEGACY_TOKEN ? publicKeysIn(String(data.token))[0] : undefined;
}

export function rotationCalls(reach: () => Store): SecretRotation {
  function admit(name: ObjectName): StoredSecret | undefined {
    const { secrets, isSecretGuarded } = reach();
    const secret = secrets.get(keyOf(name));
    if (secret && isSecretGuarded(secret)) throw apiError(400, 'admission webhook "guard" denied the request');
    return secret;
  }

  return {
    async secretNames(after = '') {
      const rest = reach()
        .secrets.list()
        .filter((secret) => keyOf(secret) > after)
        .toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
      const names = rest.slice(0, PAGE_SIZE).map(({ namespace, name }) => ({ namespace, name }));
      return { names, next: rest.length > PAGE_SIZE ? keyOf(names[PAGE_SIZE - 1]) : undefined };
    },
    async rewriteSecret(name) {
      const secret = admit(name);
      if (secret) reach().secrets.put(secret);
    },
    async reissueToken({ namespace, name }) {
      if (admit({ namespace, name })) putLegacyToken(reach(), { namespace, name });
    },
    legacyTokens: async () =>
      reach()
        .secrets.list()
        .filter(({ type }) => type === LEGACY_TOKEN)
        .map(({ namespace, name, data }) => ({ namespace, name, keyId: String(data.token) })),
  };
}
