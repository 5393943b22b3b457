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

/** The next pass reads the world again, so an edit is not even parsed. */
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
    for await (const line of createInterface({ input: body })) onChange(removedIn(line));
  }

  // A watch that breaks costs speed alone, and the pass that follows reports an API that is down.
  follow().catch(() => controller.abort());
  return () => controller.abort();
}

function removedIn(line: string): string | undefined {
  if (!REMOVAL.test(line)) return undefined;
  return (JSON.parse(line) as { object: { metadata: { uid: string } } }).object.metadata.uid;
}
