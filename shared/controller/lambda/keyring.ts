import type { Secret } from '../../clients/aws/secrets.ts';
import type { IdentitySource, TlsIdentity } from '../../clients/mutual-tls.ts';
import type { Clock } from '../../core/clock.ts';
import { CLIENT_LIFETIME, issueClientCredential } from '../../pki/authorities.ts';
import { readAuthorities } from '../../store/secrets.ts';

type Service = 'kubernetes' | 'etcd';

/** Keeps a function's short-lived client certificates between invocations. */
export type Keyring = (secret: Secret, service: Service) => IdentitySource;

export function createKeyring(user: string, clock: Clock): Keyring {
  const issued = new Map<Service, { readonly at: number; readonly identity: Promise<TlsIdentity> }>();

  async function issue(secret: Secret, service: Service): Promise<TlsIdentity> {
    try {
      const authority = (await readAuthorities(secret))[service];
      const credential = await issueClientCredential(authority, { user, group: 'system:masters' }, clock.now());
      return { ...credential, authority: authority.certificate };
    } catch (error) {
      issued.delete(service);
      throw error;
    }
  }

  return (secret, service) => () => {
    const held = issued.get(service);
    if (held && clock.now() - held.at < CLIENT_LIFETIME / 2) return held.identity;
    const identity = issue(secret, service);
    issued.set(service, { at: clock.now(), identity });
    return identity;
  };
}
