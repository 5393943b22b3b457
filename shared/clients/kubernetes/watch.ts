import { createInterface } from 'node:readline';
import { request } from 'undici';
import type { Cancel } from '../../core/clock.ts';
import { dispatcherFor, type IdentitySource } from '../mutual-tls.ts';
import type { Watchable } from './types.ts';

const PATHS: Record<Watchable, string> = {
  nodes: '/api/v1/nodes',
  pods: '/api/v1/pods',
  budgets: '/apis/policy/v1/poddisruptionbudgets',
  signingRequests: '/apis/certificates.k8s.io/v1/certificatesigningrequests',
};

const REMOVAL = /^\{\s*"type":\s*"DELETED"/;

/** Parses only deletions, since the next pass reads everything again anyway. */
export function watchForChanges(
  server: string,
  identity: IdentitySource,
  resource: Watchable,
  onChange: (removed?: string) => void,
): Cancel {
  const controller = new AbortController();

  async function follow(): Promise<void> {
    const options = { dispatcher: dispatcherFor(await identity()), signal: controller.signal, bodyTimeout: 0 };
    const list = await request(`${server}${PATHS[resource]}?limit=1`, options);
    const { metadata } = (await list.body.json()) as { metadata: { resourceVersion: string } };
    const query = `watch=true&resourceVersion=${metadata.resourceVersion}`;
    const { body } = await request(`${server}${PATHS[resource]}?${query}`, options);
    for await (const line of createInterface({ input: body })) onChange(deletedUidIn(line));
  }

  // A broken watch only slows the lane down, and the next pass reports an API server that is down.
  follow().catch(() => controller.abort());
  return () => controller.abort();
}

function deletedUidIn(line: string): string | undefined {
  if (!REMOVAL.test(line)) return undefined;
  return (JSON.parse(line) as { object: { metadata: { uid: string } } }).object.metadata.uid;
}
