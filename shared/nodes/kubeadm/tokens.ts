/** Bootstrap tokens. Each join attempt gets its own. */
import { randomInt } from 'node:crypto';
import type { Kubernetes, ObjectName, SigningRequest } from '../../clients/kubernetes/types.ts';
import { MINUTE } from '../../core/clock.ts';
import type { Role } from '../../core/names.ts';

const TOKEN_LIFETIME = 15 * MINUTE;
export const BOOTSTRAP_GROUP = 'system:bootstrappers:kubeadm:default-node-token';

const NAMESPACE = 'kube-system';
const NAME_PREFIX = 'bootstrap-token-';
const INSTANCE_LABEL = 'muster/token-for';
const ROLE_LABEL = 'muster/role';
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';

/** A token without its secret half. */
export interface Token {
  readonly id: string;
  readonly instanceId: string;
}

export interface MintedToken {
  readonly value: string;
  readonly secret: { readonly name: string; readonly uid: string };
}

function randomText(length: number): string {
  return Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
}

function secretName(id: string): ObjectName {
  return { namespace: NAMESPACE, name: `${NAME_PREFIX}${id}` };
}

export function newTokenId(): string {
  return randomText(6);
}

export function tokenUser(id: string): string {
  return `system:bootstrap:${id}`;
}

export async function listTokens(kubernetes: Kubernetes, role: Role): Promise<Token[]> {
  const secrets = await kubernetes.secretsLabelled(NAMESPACE, `${INSTANCE_LABEL},${ROLE_LABEL}=${role}`);
  return secrets.map(({ name, labels }) => ({
    id: name.slice(NAME_PREFIX.length),
    instanceId: labels[INSTANCE_LABEL] ?? '',
  }));
}

/** A token that exists keeps its value, because a command that carries it may be running already. */
export async function mintToken(kubernetes: Kubernetes, token: Token, role: Role, now: number): Promise<MintedToken> {
  const name = secretName(token.id);
  const existing = await kubernetes.readSecret(name);
  if (existing && existing.labels[INSTANCE_LABEL] !== token.instanceId) {
    throw new Error(`the token id ${token.id} is in use by something else`);
  }
  const secret = existing?.data['token-secret']?.toString() ?? randomText(16);
  const fields = {
    'token-id': token.id,
    'token-secret': secret,
    expiration: new Date(now + TOKEN_LIFETIME).toISOString(),
    'usage-bootstrap-authentication': 'true',
    'auth-extra-groups': BOOTSTRAP_GROUP,
  };
  const uid = await kubernetes.writeSecret({
    ...name,
    type: 'bootstrap.kubernetes.io/token',
    labels: { [INSTANCE_LABEL]: token.instanceId, [ROLE_LABEL]: role },
    data: Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, Buffer.from(value)])),
  });
  return { value: `${token.id}.${secret}`, secret: { name: name.name, uid } };
}

/** The token is deleted last, since it shows that there is work left. */
export async function deleteToken(
  kubernetes: Kubernetes,
  token: Token,
  itsRequests: readonly SigningRequest[],
): Promise<void> {
  await Promise.all(itsRequests.map((request) => kubernetes.deleteSigningRequest(request)));
  await kubernetes.deleteSecret(secretName(token.id));
}
