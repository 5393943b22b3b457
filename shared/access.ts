/** What the stack, the access function and the command say to each other. */
import { createHash } from 'node:crypto';

export interface Entrance {
  /** The private load balancer's name, which the API's certificate carries. */
  readonly apiHost: string;
  readonly publicHost?: string;
  readonly stsHost: string;
  readonly tunnelDocument: string;
}

/** The function's settings. */
export interface AccessPolicy extends Entrance {
  readonly grants: readonly { readonly role: string; readonly groups: readonly string[] }[];
}

export interface Description extends Entrance {
  readonly authority: string;
}

/** The caller's signature on an identity request, which only STS can check. */
export interface Proof {
  readonly accessKeyId: string;
  readonly sessionToken?: string;
  /** Like 20300101T000000Z. */
  readonly date: string;
  readonly signature: string;
}

/** What a caller signs. The binding makes the signature good for one request to one cluster, and for no other call. */
export interface Challenge {
  readonly stsHost: string;
  readonly binding: string;
}

export interface CertificateRequest {
  readonly ask: 'certificate';
  /** A P-256 key, as base64 of its SubjectPublicKeyInfo. */
  readonly publicKey: string;
  readonly proof: Proof;
}

export type AccessRequest = { readonly ask: 'describe' } | CertificateRequest;

export interface Issued {
  readonly certificate: string;
  readonly user: string;
  readonly groups: readonly string[];
  readonly expiresAt: string;
}

export function accessFunctionName(cluster: string): string {
  return `muster-${cluster}-access`;
}

export function certificateChallenge({ apiHost, stsHost }: Entrance, publicKey: string): Challenge {
  return { stsHost, binding: `${apiHost} ${publicKey}` };
}

/** Both sides build it. */
export function identityRequest({ stsHost, binding }: Challenge) {
  return {
    method: 'POST',
    path: '/',
    headers: {
      'content-type': 'application/x-www-form-urlencoded',
      host: stsHost,
      'x-muster-binding': createHash('sha256').update(binding).digest('hex'),
    },
    body: 'Action=GetCallerIdentity&Version=2011-06-15',
  };
}

/** The same for a role's ARN and its sessions', which lack the path. An account's role names differ by more than case. */
export function roleKey(arn: string): string | undefined {
  const { partition, account, role, assumed } =
    /^arn:(?<partition>[\w-]+):(?:iam|sts)::(?<account>\d{12}):(?:role\/(?:.+\/)?(?<role>[^/]+)|assumed-role\/(?<assumed>[^/]+)\/[^/]+)$/.exec(
      arn,
    )?.groups ?? {};
  return account && `${partition}:${account}:${role ?? assumed}`.toLowerCase();
}
