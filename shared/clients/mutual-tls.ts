import { Agent, type Dispatcher } from 'undici';
import type { Credential } from '../pki/keys.ts';

export interface TlsIdentity extends Credential {
  readonly authority: string;
}

export type IdentitySource = () => Promise<TlsIdentity>;

const agents = new WeakMap<TlsIdentity, Agent>();

/** One connection pool for each identity. By default, the Kubernetes client opens a connection for every call. */
export function dispatcherFor(identity: TlsIdentity): Dispatcher {
  const { authority: ca, certificate: cert, key } = identity;
  // With HTTP/1.1, a call that times out also closes its dead connection.
  const agent = agents.get(identity) ?? new Agent({ allowH2: false, connect: { ca, cert, key } });
  agents.set(identity, agent);
  return agent;
}
