/** The one call that Muster makes by gRPC. Through etcd's JSON gateway, a snapshot costs etcd many times the work. */
import { checkServerIdentity, createSecureContext } from 'node:tls';
import { type ChannelCredentials, Client, credentials, type Metadata, type ServiceError } from '@grpc/grpc-js';
import type { TlsIdentity } from '../../shared/clients/mutual-tls.ts';
import type { Content } from '../../shared/clients/snapshots/content.ts';
import { SECOND } from '../../shared/core/clock.ts';
import { bytesField } from './protobuf.ts';

const METHOD = '/etcdserverpb.Maintenance/Snapshot';
/** `blob` in etcd's SnapshotResponse. */
const BLOB_FIELD = 3;
const MAX_SILENCE = 30 * SECOND;
const CHANNEL_OPTIONS = {
  // How far etcd may send ahead. HTTP/2's default of 64 KB would cost a round trip for every two messages.
  'grpc-node.flow_control_window': 4 * 2 ** 20,
  // The connection goes straight to the member, and closes with the client.
  'grpc.enable_http_proxy': 0,
  'grpc.use_local_subchannel_pool': 1,
  // Without a name, the library sends the IP address as the TLS server name, which Node has deprecated.
  'grpc.ssl_target_name_override': 'etcd',
};

const asBytes = (message: Buffer): Buffer => message;

export async function* streamSnapshot(origin: string, identity: TlsIdentity, signal: AbortSignal): Content {
  signal.throwIfAborted();
  const url = new URL(origin);
  const client = new Client(url.host, credentialsFor(url, identity), CHANNEL_OPTIONS);
  const call = client.makeServerStreamRequest(METHOD, asBytes, asBytes, Buffer.alloc(0));
  const stall = setTimeout(() => call.destroy(new Error(`the snapshot from ${origin} stalled`)), MAX_SILENCE);
  const abort = (): unknown => call.destroy(signal.reason);
  signal.addEventListener('abort', abort);
  // A call that is refused at once may have its reason among the headers.
  let refusal: unknown;
  call.on('metadata', (headers: Metadata) => ([refusal] = headers.get('grpc-message')));
  // Cancelling the call emits an error, even when the loop below has ended.
  call.on('error', () => undefined);
  try {
    for await (const message of call) {
      stall.refresh();
      yield bytesField(message, BLOB_FIELD);
    }
  } catch (error) {
    const { details } = error as Partial<ServiceError>;
    if (details === undefined) throw error;
    throw new Error(`etcd at ${origin} broke off its snapshot: ${refusal ?? (details || 'it gave no reason')}`);
  } finally {
    clearTimeout(stall);
    signal.removeEventListener('abort', abort);
    call.cancel();
    client.close();
  }
}

function credentialsFor({ hostname }: URL, { authority, key, certificate }: TlsIdentity): ChannelCredentials {
  return credentials.createFromSecureContext(createSecureContext({ ca: authority, key, cert: certificate }), {
    checkServerIdentity: (_name, peer) => checkServerIdentity(hostname, peer),
  });
}
