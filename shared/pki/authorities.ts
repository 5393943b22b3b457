import { randomBytes } from 'node:crypto';
import { DAY, HOUR, MINUTE } from '../core/clock.ts';
import type { CredentialName, Rotation } from '../core/rotation-steps.ts';
import { type Credential, generateEcKeys, generateRsaKeys, importRsaKey, RSA, toPem } from './keys.ts';
import * as x509 from './x509.ts';

/** What a cluster signs and encrypts with, whichever machines it runs on. */
export interface Keys {
  readonly kubernetes: Credential;
  readonly frontProxy: Credential;
  readonly etcd: Credential;
  readonly serviceAccount: { readonly publicKey: string; readonly key: string };
  /** Encrypts Secrets in etcd; base64. */
  readonly encryptionKey: string;
}

export interface Authorities extends Keys {
  /** Counts the steps of all rotations. Absent before the first. */
  readonly generation?: number;
  /** What a rotation has the cluster trust as well: the new keys until the switch, and then the old ones. */
  readonly alsoTrusted?: Partial<Keys>;
  readonly rotation?: Rotation;
  /** The Kubernetes authority, signed by the one before it. API servers present it to clients that know only that one. */
  readonly crossCertificate?: string;
  /** Oldest first. Snapshots from before a rotation need them. */
  readonly earlierEncryptionKeys?: readonly string[];
  /** The ids of the service-account keys that were withdrawn. A snapshot can hold tokens from them. */
  readonly withdrawnKeyIds?: readonly string[];
  /** The cluster's first Kubernetes authority, by which its bucket knows it. */
  readonly firstCertificate?: string;
  readonly rotatedAt?: Readonly<Partial<Record<CredentialName, number>>>;
  /** When the cluster last switched to new keys, the first generation that holds them, and whether the old are gone. */
  readonly lastSwitch?: { readonly at: number; readonly generation: number; readonly isWithdrawn?: boolean };
}

export type AuthorityName = 'kubernetes' | 'frontProxy' | 'etcd';

/** In PEM. The one that signs comes first, where kubeadm looks for it. */
export function trustedCertificates(authorities: Authorities, name: AuthorityName): string {
  return authorities[name].certificate + (authorities.alsoTrusted?.[name]?.certificate ?? '');
}

/** Those that verify service accounts' tokens. */
export function trustedPublicKeys({ serviceAccount, alsoTrusted }: Authorities): string[] {
  return [serviceAccount, alsoTrusted?.serviceAccount].flatMap((pair) => pair?.publicKey ?? []);
}

const AUTHORITY_LIFETIME = 3650 * DAY;
export const CLIENT_LIFETIME = HOUR;
const CLOCK_SKEW = 5 * MINUTE;

/** Later authorities have the generation in their names, since OpenSSL looks for a certificate's issuer by name. */
export async function generateAuthorities(now: number, generation?: number): Promise<Keys> {
  const named = (name: string): string => (generation ? `${name}-${generation}` : name);
  const [kubernetes, frontProxy, etcd, signer] = await Promise.all([
    generateAuthority(named('kubernetes'), now),
    generateAuthority(named('front-proxy-ca'), now),
    generateAuthority(named('etcd-ca'), now),
    generateRsaKeys(),
  ]);
  const serviceAccount = { publicKey: toPem(signer.publicKey), key: toPem(signer.privateKey) };
  return { kubernetes, frontProxy, etcd, serviceAccount, encryptionKey: randomBytes(32).toString('base64') };
}

async function generateAuthority(commonName: string, now: number): Promise<Credential> {
  const keys = await generateRsaKeys();
  const { digitalSignature, keyEncipherment, keyCertSign } = x509.KeyUsageFlags;
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [commonName] }],
    notBefore: new Date(now - CLOCK_SKEW),
    notAfter: new Date(now + AUTHORITY_LIFETIME),
    signingAlgorithm: RSA,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature | keyEncipherment | keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return { certificate: `${certificate.toString('pem')}\n`, key: toPem(keys.privateKey) };
}

/** The same authority, vouched for by another. It gives the other's key no power that it did not have. */
export async function crossSign(certificate: string, by: Credential): Promise<string> {
  const { subjectName, publicKey, notBefore, notAfter, extensions } = new x509.X509Certificate(certificate);
  const issuer = new x509.X509Certificate(by.certificate);
  const signed = await x509.X509CertificateGenerator.create({
    subject: subjectName,
    issuer: issuer.subjectName,
    notBefore,
    notAfter,
    signingAlgorithm: RSA,
    publicKey,
    signingKey: await importRsaKey(by.key),
    extensions: [...extensions, await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey)],
  });
  return `${signed.toString('pem')}\n`;
}

export async function issueClientCredential(
  authority: Credential,
  identity: { readonly user: string; readonly group: string },
  now: number,
  lifetime: number = CLIENT_LIFETIME,
): Promise<Credential> {
  const { publicKey, privateKey } = await generateEcKeys();
  const holder = { user: identity.user, groups: [identity.group], publicKey };
  return { certificate: await issueClientCertificate(authority, holder, now, lifetime), key: toPem(privateKey) };
}

export async function issueClientCertificate(
  authority: Credential,
  holder: { readonly user: string; readonly groups: readonly string[]; readonly publicKey: CryptoKey },
  now: number,
  lifetime: number,
): Promise<string> {
  const { user, groups, publicKey } = holder;
  const certificate = await x509.X509CertificateGenerator.create({
    // The values are typed, since the library interprets escapes in plain strings.
    subject: new x509.Name([
      ...groups.map((group) => ({ O: [{ utf8String: group }] })),
      { CN: [{ utf8String: user }] },
    ]),
    issuer: new x509.X509Certificate(authority.certificate).subjectName,
    notBefore: new Date(now - CLOCK_SKEW),
    notAfter: new Date(now + lifetime),
    signingAlgorithm: RSA,
    publicKey,
    signingKey: await importRsaKey(authority.key),
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
    ],
  });
  return certificate.toString('pem');
}

/** The four key pairs, by their paths under kubeadm's certificate folder. */
export function pkiFiles(authorities: Authorities): Record<string, string> {
  return {
    'ca.crt': trustedCertificates(authorities, 'kubernetes'),
    'ca.key': authorities.kubernetes.key,
    'front-proxy-ca.crt': trustedCertificates(authorities, 'frontProxy'),
    'front-proxy-ca.key': authorities.frontProxy.key,
    'etcd/ca.crt': trustedCertificates(authorities, 'etcd'),
    'etcd/ca.key': authorities.etcd.key,
    'sa.pub': trustedPublicKeys(authorities).join(''),
    'sa.key': authorities.serviceAccount.key,
  };
}
