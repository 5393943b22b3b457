import { TextDecoderStream } from 'node:stream/web';
import type { KubernetesObject } from '@kubernetes/client-node';
import type { Response } from 'undici';
import { SECOND } from '../../core/clock.ts';
import { toBudget, toDeployment, toNode, toPod, toSigningRequest } from './convert.ts';
import { type Get, pageIn } from './list.ts';
import type { OnChange, Watch, Watchable, Watched } from './types.ts';

export const PATHS: Record<Watchable, string> = {
  nodes: '/api/v1/nodes',
  pods: '/api/v1/pods',
  budgets: '/apis/policy/v1/poddisruptionbudgets',
  deployments: '/apis/apps/v1/deployments',
  signingRequests: '/apis/certificates.k8s.io/v1/certificatesigningrequests',
};

const CONVERTERS: { [Resource in Watchable]: (object: never) => Watched[Resource] } = {
  nodes: toNode,
  pods: toPod,
  budgets: toBudget,
  deployments: toDeployment,
  signingRequests: toSigningRequest,
};

/** A dead connection is as silent as a quiet cluster. So the server ends each request, and one that it does not is broken. */
const REQUEST_SECONDS = 10;
export const WATCH_TIMEOUT = (REQUEST_SECONDS + 5) * SECOND;

interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  readonly object: KubernetesObject;
}

export async function watch<Resource extends Watchable>(
  get: Get,
  resource: Resource,
  onChange: OnChange<Watched[Resource]>,
): Promise<Watch> {
  const closed = new AbortController();
  const { signal } = closed;
  const close = (): void => closed.abort();
  let { resourceVersion } = (await get(PATHS[resource], { limit: '1' }, pageIn)).metadata;

  async function readEvents(response: Response): Promise<void> {
    for await (const line of linesOf(response)) {
      const { type, object }: WatchEvent = JSON.parse(line);
      if (type === 'ERROR') throw new Error(line);
      resourceVersion = object.metadata?.resourceVersion ?? resourceVersion;
      if (type !== 'BOOKMARK') onChange(CONVERTERS[resource](object as never), type === 'DELETED');
    }
  }

  /** A request that ends at once comes from a server that is stopping. */
  async function follow(): Promise<void> {
    const query = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(REQUEST_SECONDS) };
    let startedAt: number;
    do {
      startedAt = performance.now();
      await get(PATHS[resource], { ...query, resourceVersion }, readEvents, { limit: WATCH_TIMEOUT, signal });
    } while (performance.now() - startedAt > SECOND);
  }

  // The list that follows a broken watch reports whatever is wrong.
  follow().then(close, close);
  return { isOpen: () => !signal.aborted, close };
}

/** Not `readline`, which throws where nothing can catch it when its input fails after the loop has ended. */
async function* linesOf({ body }: Response): AsyncGenerator<string> {
  let rest = '';
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
  if (rest) yield rest;
}
