/** The servers at a scripted control-plane node's address. */
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import {
  connect as connectHttp2,
  createSecureServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
} from 'node:http2';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { json, text } from 'node:stream/consumers';
import type { Etcd } from '../../shared/clients/etcd.ts';
import { describeError } from '../../shared/core/errors.ts';
import { PORTS } from '../../shared/core/names.ts';
import type { Credential } from '../../shared/pki/keys.ts';
import { issueServerCredential } from './keys.ts';

export interface ProxyServer {
  /** Stops listening and ends every connection. Safe to repeat. */
  close(): void;
}

interface EtcdInput {
  readonly ID: string;
  readonly targetID: string;
  readonly linearizable?: boolean;
}

/** Relays TCP without ending TLS, so that the real API server sees each client's own certificate. */
export function openApiProxy(address: string, loopback: string): Promise<ProxyServer> {
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: loopback, port: PORTS.api, noDelay: true });
    upstream.on('error', () => client.destroy());
    client.on('error', () => client.destroy()).on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  return listen(server, address, PORTS.api);
}

/**
 * etcd's client port: the membership is scripted, and the data is that of the real etcd at `loopback`. It admits only
 * clients of the cluster's etcd authority.
 */
export async function openEtcdProxy(
  address: string,
  loopback: string,
  authority: Credential,
  etcd: Etcd,
): Promise<ProxyServer> {
  const { certificate: cert, key } = await issueServerCredential(authority, [address]);
  const tls = { cert, key, ca: authority.certificate, requestCert: true, allowHTTP1: true };
  const server = createSecureServer(tls, async (incoming, response) => {
    if (incoming.url === '/etcdserverpb.Maintenance/Snapshot') return relayGrpc(loopback, incoming, response);
    try {
      const input = JSON.parse((await text(incoming)) || '{}') as EtcdInput;
      response.end(JSON.stringify((await answer(etcd, address, loopback, incoming.url, input)) ?? {}));
    } catch (error) {
      response.writeHead(503).end(JSON.stringify({ message: describeError(error) }));
    }
  });
  return listen(Object.assign(server, { keepAliveTimeout: 0 }), address, PORTS.etcdClient);
}

function relayGrpc(host: string, incoming: Http2ServerRequest, response: Http2ServerResponse): void {
  const session = connectHttp2(`http://${host}:${PORTS.etcdClient}`).on('error', () => response.destroy());
  const call = session.request({ ':method': 'POST', ':path': incoming.url, 'content-type': 'application/grpc' });
  call.on('trailers', (trailers) => response.addTrailers(trailers)).on('error', () => response.destroy());
  incoming.pipe(call).pipe(response.on('close', () => session.destroy()));
}

async function askRealEtcd(host: string, path: string): Promise<IncomingMessage> {
  const call = request({ host, port: PORTS.etcdClient, method: 'POST', path, agent: false }).end('{}');
  call.on('error', () => undefined);
  const [response] = (await once(call, 'response')) as [IncomingMessage];
  if (response.statusCode !== 200) throw new Error(await text(response));
  return response;
}

async function answer(etcd: Etcd, at: string, loopback: string, path: string, input: EtcdInput): Promise<unknown> {
  switch (path) {
    case '/v3/cluster/member/list': {
      const members = (await (input.linearizable ? etcd.members(at) : etcd.membersKnownTo(at))).map(
        ({ id, name, address, isLearner }) => ({
          ID: id,
          peerURLs: [`https://${address}:${PORTS.etcdPeer}`],
          // The gateway leaves out what is empty or false.
          name: name || undefined,
          isLearner: isLearner || undefined,
        }),
      );
      return { members };
    }
    case '/v3/maintenance/status': {
      const { id, leader, errors } = await etcd.status(at);
      const real = (await json(await askRealEtcd(loopback, path))) as { header: object };
      const header = { ...real.header, member_id: id };
      return { ...real, header, leader, errors: errors.length > 0 ? errors : undefined };
    }
    case '/v3/cluster/member/remove':
      return etcd.removeMember(at, input.ID);
    case '/v3/maintenance/transfer-leadership':
      return etcd.moveLeader(at, input.targetID);
    default:
      throw new Error(`the light lab does not script ${path}; use the full lab`);
  }
}

async function listen(server: Server, address: string, port: number): Promise<ProxyServer> {
  const clients = new Set<Socket>();
  server.on('connection', (client) => clients.add(client.on('close', () => clients.delete(client))));
  await once(server.listen({ host: address, port, backlog: 4096 }), 'listening');
  return {
    close() {
      server.close();
      for (const client of clients) client.destroy();
    },
  };
}
