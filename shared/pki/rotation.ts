/** What each step of a rotation does to the keys. Every result has the next generation. */
import { X509Certificate } from 'node:crypto';
import { type CredentialName, currentStep, hasSwitched, nextStep, type Rotation } from '../core/rotation-steps.ts';
import { type Authorities, crossSign, generateAuthorities, type Keys, trustedCertificates } from './authorities.ts';
import { keyIdOf } from './issuer.ts';

/** The cryptography that a rotation needs. */
export interface Pki {
  readonly generate: typeof generateAuthorities;
  readonly crossSign: typeof crossSign;
  readonly keyIdOf: typeof keyIdOf;
  validityOf(certificate: string): { readonly from: number; readonly to: number };
}

export const pki: Pki = {
  generate: generateAuthorities,
  crossSign,
  keyIdOf,
  validityOf(certificate) {
    const { validFrom, validTo } = new X509Certificate(certificate);
    return { from: Date.parse(validFrom), to: Date.parse(validTo) };
  },
};

const KEYS_OF: Readonly<Record<CredentialName, readonly (keyof Keys)[]>> = {
  authorities: ['kubernetes', 'frontProxy', 'etcd'],
  'service-account-key': ['serviceAccount'],
  'encryption-key': ['encryptionKey'],
};

function pick(keys: Keys, credentials: readonly CredentialName[]): Partial<Keys> {
  return Object.fromEntries(credentials.flatMap((name) => KEYS_OF[name]).map((key) => [key, keys[key]]));
}

export function generationOf({ generation = 0 }: Authorities): number {
  return generation;
}

function changed(authorities: Authorities, change: Partial<Authorities>): Authorities {
  return { ...authorities, ...change, generation: generationOf(authorities) + 1 };
}

export async function beginRotation(
  { generate }: Pki,
  authorities: Authorities,
  { credentials, skipsWindow }: Pick<Rotation, 'credentials' | 'skipsWindow'>,
  now: number,
): Promise<Authorities> {
  return changed(authorities, {
    alsoTrusted: pick(await generate(now, generationOf(authorities) + 1), credentials),
    rotation: { credentials, skipsWindow, startedAt: now, step: 0, since: now },
    firstCertificate: authorities.firstCertificate ?? authorities.kubernetes.certificate,
  });
}

/** Nothing was signed or encrypted with the new keys, so the machines that trust them can stay. */
export function cancelRotation(authorities: Authorities): Authorities {
  return authorities.rotation ? changed(authorities, { alsoTrusted: undefined, rotation: undefined }) : authorities;
}

export async function advanceRotation(using: Pki, authorities: Authorities, now: number): Promise<Authorities> {
  const { rotation: before, rotatedAt } = authorities;
  if (!before) throw new Error('no rotation is under way');
  const next = nextStep(before);
  if (!next) {
    const times = Object.fromEntries(before.credentials.map((name) => [name, before.startedAt]));
    return changed(authorities, { rotation: undefined, rotatedAt: { ...rotatedAt, ...times } });
  }
  const rotation = { ...before, step: before.step + 1, since: now };
  if (next.stage === currentStep(before).stage) return changed(authorities, { rotation });
  if (next.stage === 'withdraw') return withdrawKeys(using, authorities, rotation);
  return switchKeys(using, authorities, rotation);
}

async function switchKeys(using: Pki, old: Authorities, rotation: Rotation): Promise<Authorities> {
  const { kubernetes, encryptionKey } = old.alsoTrusted ?? {};
  return changed(old, {
    ...old.alsoTrusted,
    rotation,
    lastSwitch: { at: rotation.since, generation: generationOf(old) + 1 - rotation.step },
    alsoTrusted: { ...pick(old, rotation.credentials), encryptionKey: undefined },
    ...(kubernetes && { crossCertificate: await using.crossSign(kubernetes.certificate, old.kubernetes) }),
    ...(encryptionKey && { earlierEncryptionKeys: [...(old.earlierEncryptionKeys ?? []), old.encryptionKey] }),
  });
}

function withdrawKeys({ keyIdOf }: Pki, authorities: Authorities, rotation: Rotation): Authorities {
  const { alsoTrusted: { serviceAccount } = {}, withdrawnKeyIds = [], lastSwitch } = authorities;
  return changed(authorities, {
    rotation,
    alsoTrusted: undefined,
    lastSwitch: lastSwitch && { ...lastSwitch, isWithdrawn: true },
    ...(serviceAccount && { withdrawnKeyIds: [...withdrawnKeyIds, keyIdOf(serviceAccount.publicKey)] }),
  });
}

/** Takes a copy of the secret from the middle of a rotation as far as its cluster is known to have gone since. */
export async function catchUp(
  using: Pki,
  copy: Authorities,
  lastSwitch: Authorities['lastSwitch'],
): Promise<Authorities> {
  const { rotation } = copy;
  if (!rotation || generationOf(copy) - rotation.step !== lastSwitch?.generation) return copy;
  if (hasSwitched(rotation) && !lastSwitch.isWithdrawn) return copy;
  return catchUp(using, await advanceRotation(using, copy, lastSwitch.at), lastSwitch);
}

/** What a worker that joins now trusts. Once every API server has switched, that is the new authority alone. */
export function workersAuthority(authorities: Authorities): string {
  const step = authorities.rotation && currentStep(authorities.rotation);
  const hasSwitched = step?.stage === 'switch' && step.role === 'worker';
  return hasSwitched ? authorities.kubernetes.certificate : trustedCertificates(authorities, 'kubernetes');
}

/** Counts from 1. Each value in etcd names its key by this number. */
export function encryptionKeyNumber({ earlierEncryptionKeys = [] }: Authorities): number {
  return earlierEncryptionKeys.length + 1;
}

/** The first encrypts, and the others only decrypt. Those before the number `oldest` are left out. */
export function encryptionKeys(authorities: Authorities, oldest: number): { name: string; secret: string }[] {
  const { encryptionKey, alsoTrusted, earlierEncryptionKeys = [] } = authorities;
  const all = [...earlierEncryptionKeys, encryptionKey, ...[alsoTrusted?.encryptionKey ?? []].flat()];
  const named = all.map((secret, index) => ({ name: `muster-${index + 1}`, secret }));
  const earlier = named.splice(0, earlierEncryptionKeys.length);
  return [...named, ...earlier.slice(oldest - 1).reverse()];
}
