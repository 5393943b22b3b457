/** The one call that Muster makes by gRPC. Through etcd's JSON gateway, a snapshot costs etcd many times the work. */
import { connect, type IncomingHttpHeaders } from 'node:http2';
import type { TlsIdentity } from '../../shared/clients/mutual-tls.ts';
import type { Content } from '../../shared/clients/snapshots/content.ts';
import { SECOND } from '../../shared/core/clock.ts';
import { bytesField, EMPTY_MESSAGE, readMessages } from './grpc.ts';

const CALL = {
  ':method': 'POST',
  ':path': '/etcdserverpb.Maintenance/Snapshot',
  'content-type': 'application/grpc',
  te: 'trailers',
};
/** `blob` in etcd's SnapshotResponse. */
const BLOB = 3;
/** How far etcd may send ahead. HTTP/2's own 64 KB would cost a round trip for every two pieces. */
const WINDOW = 4 * 2 ** 20;
const MAX_SILENCE = 30 * SECOND;

export async function* streamSnapshot(origin: string, identity: TlsIdentity, signal: AbortSignal): Content {
  const { authority: ca, certificate: cert, key } = identity;
  const session = connect(origin, { ca, cert, key, settings: { initialWindowSize: WINDOW } });
  try {
    const call = session.request(CALL, { signal }).end(EMPTY_MESSAGE);
    const outcome: IncomingHttpHeaders = {};
    session.on('connect', () => session.setLocalWindowSize(WINDOW)).on('error', (error) => call.destroy(error));
    session.setTimeout(MAX_SILENCE, () => call.destroy(new Error(`the snapshot from ${origin} stalled`)));
    // A call that fails at once has its status among the headers.
    for (const event of ['response', 'trailers']) call.on(event, (headers) => Object.assign(outcome, headers));
    for await (const message of readMessages(call)) yield bytesField(message, BLOB);
    if (outcome['grpc-status'] !== '0') {
      throw new Error(`etcd at ${origin} broke off its snapshot: ${outcome['grpc-message'] ?? 'it gave no reason'}`);
    }
  } finally {
    session.destroy();
  }
}
