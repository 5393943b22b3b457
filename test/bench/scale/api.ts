/** A Kubernetes client that costs little, since the benchmark shares its cores with what it measures. */
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { ProxyAgent, request } from 'undici';
import { apiAccess } from '../../e2e/support/workloads/api-connection.ts';

/** A row is a thirtieth of a pod's size, and the name of what was written is all that a write needs back. */
const ROWS = 'application/json;as=Table;g=meta.k8s.io;v=v1';
const NO_OBJECT = 'includeObject=None';
const WATCH_SECONDS = 6 * 3600;
export const TOO_MANY_REQUESTS = 429;

export function connect(lab) {
  const { server, proxy } = apiAccess(lab);
  const dispatcher = new ProxyAgent({ ...proxy, bodyTimeout: 0 });
  let failure;

  /** Returns the status. One that is neither a success nor `expected` is an error. */
  async function write(method, path, body, expected = []) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const options = { dispatcher, method, headers: { 'content-type': type, accept: `${ROWS},application/json` } };
    const url = `${server}${path}?${NO_OBJECT}`;
    const { statusCode, body: answer } = await request(url, { ...options, body: JSON.stringify(body) });
    const text = await answer.text();
    if (statusCode < 300 || expected.includes(statusCode)) return statusCode;
    throw new Error(`${method} ${path} was answered ${statusCode}: ${text}`);
  }

  /** Begins with what exists. A watch that ends is resumed where it stopped, so that no change is missed. */
  async function follow(path, query, signal, onChange) {
    for (let version = '0'; !signal.aborted; await sleep(100)) {
      const url = `${server}${path}?watch=1&timeoutSeconds=${WATCH_SECONDS}&resourceVersion=${version}&${query}`;
      const { statusCode, body } = await request(url, { dispatcher, signal, headers: { accept: ROWS } });
      if (statusCode !== 200) throw new Error(`watching ${path} was answered ${statusCode}: ${await body.text()}`);
      for await (const line of createInterface({ input: body })) {
        const { type, object } = JSON.parse(line);
        if (type === 'ERROR') throw new Error(`the watch on ${path} missed changes: ${object.message}`);
        version = object.metadata.resourceVersion;
        onChange(type, object);
      }
    }
  }

  function inBackground(work, signal) {
    work.catch((error) => {
      if (!dispatcher.destroyed && !signal?.aborted) failure ??= error;
    });
  }

  /** Each change as the columns that `kubectl get -o wide` prints, by name. Returns what stops the watch. */
  function watchRows(path, labelSelector, onChange) {
    let columns;
    // Without bookmarks, a quiet watch could resume only from a version that the server has forgotten.
    const query = `${NO_OBJECT}&allowWatchBookmarks=true&${new URLSearchParams({ labelSelector })}`;
    const onTable = (type, { columnDefinitions, rows }) => {
      columns ??= columnDefinitions?.map(({ name }) => name);
      if (type === 'BOOKMARK') return;
      onChange(type, Object.fromEntries(columns.map((name, index) => [name, rows[0].cells[index]])));
    };
    const stopped = new AbortController();
    inBackground(follow(path, query, stopped.signal, onTable), stopped.signal);
    return () => stopped.abort();
  }

  return {
    write,
    watchRows,
    inBackground,
    /** Throws what went wrong in the background. */
    check() {
      if (failure) throw failure;
    },
    close: () => dispatcher.destroy(),
  };
}
