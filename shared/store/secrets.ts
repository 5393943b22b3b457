/** The cluster's certificate authorities, and the certificate key of the join in progress, in Secrets Manager. */
import { randomBytes } from 'node:crypto';
import * as z from 'zod/mini';
import type { Secret, SecretVersion } from '../clients/aws/secrets.ts';
import { isErrorNamed } from '../core/errors.ts';
import type { Authorities, Keys } from '../pki/authorities.ts';
import type { Credential } from '../pki/keys.ts';
import { switchSchema } from './bucket.ts';
import { type FieldsOf, FORMAT, parseVersioned } from './format.ts';
import { rotatedAtSchema, rotationSchema } from './table/cluster.ts';

const credentialSchema = z.object({ certificate: z.string(), key: z.string() } satisfies FieldsOf<Credential>);

const keysSchema = z.object({
  kubernetes: credentialSchema,
  frontProxy: credentialSchema,
  etcd: credentialSchema,
  serviceAccount: z.object({ publicKey: z.string(), key: z.string() }),
  encryptionKey: z.string(),
} satisfies FieldsOf<Keys>);

const authoritiesSchema = z.object({
  ...keysSchema.shape,
  generation: z.optional(z.number()),
  alsoTrusted: z.optional(z.partial(keysSchema)),
  rotation: z.optional(rotationSchema),
  crossCertificate: z.optional(z.string()),
  earlierEncryptionKeys: z.optional(z.array(z.string())),
  withdrawnKeyIds: z.optional(z.array(z.string())),
  firstCertificate: z.optional(z.string()),
  rotatedAt: z.optional(rotatedAtSchema),
  lastSwitch: z.optional(switchSchema),
} satisfies FieldsOf<Authorities>);

const certificateKeySchema = z.object({ instanceId: z.string(), key: z.string() });

/** From the first rotation on. It stops a release that would give a new encryption key the name of the first. */
const ROTATED_FORMAT = 2;

/**
 * This is a label on the secret, because the table may be lost while the authorities remain. It stays on the version
 * that was current when the cluster first served.
 */
const INITIALISED = 'MUSTER_INITIALISED_V1';

async function currentVersion(secret: Secret): Promise<SecretVersion> {
  const version = await secret.read();
  if (!version) throw new Error("the cluster's certificate authorities are missing from Secrets Manager");
  return version;
}

export async function readAuthorities(secret: Secret): Promise<Authorities> {
  const { text } = await currentVersion(secret);
  return parseVersioned('the secret with the certificate authorities', authoritiesSchema, text, ROTATED_FORMAT);
}

/** Each generation has one version id, so that two writers cannot both succeed. */
export function storeAuthorities(secret: Secret, authorities: Authorities): Promise<void> {
  const { generation = 0 } = authorities;
  const id = `muster-authorities-${String(generation + 1).padStart(16, '0')}`;
  return secret.write(id, JSON.stringify({ format: generation > 0 ? ROTATED_FORMAT : FORMAT, ...authorities }));
}

/** A creation can be repeated, and what it generates or signs differs each time. The first try's stands. */
export async function storeFirstAuthorities(secret: Secret, authorities: Authorities): Promise<void> {
  try {
    await storeAuthorities(secret, authorities);
  } catch (error) {
    if (!isErrorNamed(error, 'ResourceExistsException')) throw error;
  }
}

export async function isMarkedInitialised(secret: Secret): Promise<boolean> {
  // A secret that is missing must fail the read, and not look new.
  const { labels } = await currentVersion(secret);
  return labels.includes(INITIALISED) || (await secret.readLabelled(INITIALISED)) !== undefined;
}

export async function markInitialised(secret: Secret): Promise<void> {
  if (!(await isMarkedInitialised(secret))) await secret.label((await currentVersion(secret)).id, INITIALISED);
}

/** Named after the instance, so that a pass that repeats finds the key that the first one sent. */
function keyVersionId(instanceId: string, state: 'issued' | 'retired'): string {
  return `muster-certificate-key-${instanceId}-${state}`;
}

export async function issueCertificateKey(secret: Secret, instanceId: string): Promise<string> {
  const id = keyVersionId(instanceId, 'issued');
  const existing = await secret.read(id);
  if (existing) return parseVersioned('the secret with the certificate key', certificateKeySchema, existing.text).key;
  const key = randomBytes(32).toString('hex');
  await secret.write(id, JSON.stringify({ format: FORMAT, instanceId, key }));
  return key;
}

export function clearCertificateKey(secret: Secret, instanceId: string): Promise<void> {
  return secret.write(keyVersionId(instanceId, 'retired'), JSON.stringify({ format: FORMAT }));
}
