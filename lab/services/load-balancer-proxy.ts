/** The load balancers' data path: a real TCP proxy for each listener. */
import { connect, createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Cloud } from '../cloud/cloud.ts';
import type { Fabric } from '../machines/fabric.ts';

type Listener = ReturnType<Cloud['loadBalancing']['listeners']>[number];

export interface Balancer {
  /** Opens and closes proxies until they match the model's listeners. */
  sync(): Promise<void>;
  /** Hands a connection from the host to a listener. False when there is none of that name and port. */
  accept(authority: string, client: Duplex): boolean;
  /** Ends the connections to a target that has finished draining. */
  cut(address: string): void;
  /** Ends the connections to each target that has turned unhealthy, unless its group says otherwise. */
  cutUnhealthy(): void;
}

const ENDS_CONNECTIONS = 'target_health_state.unhealthy.connection_termination.enabled';

export function createBalancer({ loadBalancing }: Cloud, fabric: Fabric): Balancer {
  const servers = new Map<string, Server>();
  const upstreams = new Map<Socket, string>();
  let unhealthy: string[] = [];

  function cut(address: string): void {
    for (const [upstream, target] of upstreams) if (target === address) upstream.destroy();
  }

  function forward(listener: Listener, client: Duplex, clientAddress?: string): void {
    client.on('error', () => client.destroy());
    const target = loadBalancing.pickTarget(listener.arn);
    if (!target) return void client.destroy();
    // On AWS, a connection that comes back to its sender with the sender's own address is never answered.
    if (target.preservesClientIp && target.address === clientAddress) return void client.resume();
    const { address: host, port } = target;
    const upstream = connect({ host, port, localAddress: listener.address, noDelay: true });
    upstreams.set(upstream, target.address);
    upstream.on('error', () => client.destroy());
    upstream.on('close', () => {
      upstreams.delete(upstream);
      client.end();
    });
    client.on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  }

  return {
    async sync() {
      const listeners = loadBalancing.listeners();
      for (const [arn, server] of servers) {
        if (listeners.some((listener) => listener.arn === arn)) continue;
        server.close();
        servers.delete(arn);
      }
      for (const listener of listeners.filter(({ arn }) => !servers.has(arn))) {
        const server = createServer({ noDelay: true }, (client) => forward(listener, client, client.remoteAddress));
        servers.set(listener.arn, server);
        await fabric.addLocalAddress(listener.address);
        server.listen(listener.port, listener.address);
      }
      await fabric.setHosts(
        Object.fromEntries(listeners.map(({ dnsName, address }) => [dnsName.toLowerCase(), address])),
      );
    },
    accept(authority, client) {
      const listener = loadBalancing
        .listeners()
        .find(({ dnsName, port }) => `${dnsName}:${port}`.toLowerCase() === authority);
      if (!listener) return false;
      client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      forward(listener, client);
      return true;
    },
    cut,
    cutUnhealthy() {
      const before = unhealthy;
      unhealthy = loadBalancing
        .listeners()
        .flatMap(({ targetGroupArn }) => loadBalancing.findTargetGroup(targetGroupArn) ?? [])
        .filter(({ settings }) => settings.TargetGroupAttributes[ENDS_CONNECTIONS] !== 'false')
        .flatMap((group) => group.statuses())
        .flatMap(({ state, address }) => (state === 'unhealthy' ? [address] : []));
      for (const address of unhealthy) if (!before.includes(address)) cut(address);
    },
  };
}
