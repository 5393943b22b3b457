/** A small Kubernetes client. Like a kubelet, it keeps one HTTP/2 connection for its calls and its watches. */
import { once } from 'node:events';
import { type ClientHttp2Session, type ClientHttp2Stream, connect } from 'node:http2';
import { text } from 'node:stream/consumers';
import { SECOND } from '../../shared/core/clock.ts';
import { apiServer } from '../../shared/core/names.ts';
import type { Credential } from '../../shared/pki/keys.ts';

interface ApiOptions {
  /** Called for each new connection. */
  host(): string;
  readonly from?: string;
  readonly authority: string;
  readonly credential?: Credential;
  readonly token?: string;
  /** Once it aborts, the connection ends and no other is made. */
  readonly signal: AbortSignal;
}

interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED';
  readonly object: T;
}

export interface Api {
  /** Undefined when the status is one of `expected`. A patch is a strategic merge. */
  call<T>(method: string, path: string, body?: object, expected?: readonly number[]): Promise<T | undefined>;
  /** Begins with an event for each object that exists. */
  watch<T>(path: string, fieldSelector: string, limit: number): AsyncGenerator<WatchEvent<T>>;
  /** Ends the connection. A later call makes another. */
  disconnect(): void;
}

export const [NOT_FOUND, CONFLICT] = [404, 409];
const CALL_TIMEOUT = 30 * SECOND;

export function connectApi({ host, from, authority, credential, token, signal }: ApiOptions): Api {
  let session: ClientHttp2Session | undefined;
  const disconnect = (): void => session?.destroy();
  signal.addEventListener('abort', disconnect);

  function connection(): ClientHttp2Session {
    signal.throwIfAborted();
    if (session && !session.closed && !session.destroyed) return session;
    const options = { ca: authority, cert: credential?.certificate, key: credential?.key, localAddress: from };
    // Each of its streams reports the error.
    session = connect(apiServer(host()), options).on('error', () => undefined);
    return session;
  }

  async function send(
    method: string,
    path: string,
    limit: number,
    body?: object,
  ): Promise<[number, ClientHttp2Stream]> {
    const headers = {
      ':method': method,
      ':path': path,
      'content-type': method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json',
      authorization: token && `Bearer ${token}`,
    };
    const stream = connection().request(headers, { endStream: false });
    stream.on('error', () => undefined).setTimeout(limit, disconnect);
    stream.setEncoding('utf8').end(body && JSON.stringify(body));
    const [answer] = await Promise.race([once(stream, 'response'), once(stream, 'close')]);
    if (!answer) throw new Error(`${method} ${path} got no answer`);
    return [answer[':status'], stream];
  }

  return {
    disconnect,
    async call(method, path, body, expected = []) {
      const [status, stream] = await send(method, path, CALL_TIMEOUT, body);
      const answer = await text(stream);
      if (expected.includes(status)) return undefined;
      if (status >= 300) throw new Error(`${method} ${path} was answered ${status}: ${answer}`);
      return answer.startsWith('{') ? JSON.parse(answer) : answer;
    },
    async *watch(path, fieldSelector, limit) {
      const timeoutSeconds = String(Math.round(limit / SECOND));
      const query = new URLSearchParams({ watch: 'true', resourceVersion: '0', fieldSelector, timeoutSeconds });
      const [status, stream] = await send('GET', `${path}?${query}`, limit + CALL_TIMEOUT);
      if (status !== 200) throw new Error(`watching ${path} was answered ${status}: ${await text(stream)}`);
      let rest = '';
      for await (const chunk of stream) {
        const lines = (rest + chunk).split('\n');
        rest = lines.pop() ?? '';
        for (const change of lines.map((line) => JSON.parse(line))) {
          if (change.type === 'ERROR') throw new Error(`watching ${path} failed: ${change.object.message}`);
          yield change;
        }
      }
    },
  };
}
