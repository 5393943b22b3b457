import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import type { Flow } from '../cloud/hardware.ts';
import { run } from '../tools/run.ts';
import { isIsolated } from './cgroup.ts';
import { type Cut, loadRuleset, ruleset } from './firewall.ts';
import type { MachineImage } from './image-layout.ts';
import { createResolver, type Resolver } from './resolver.ts';

/** The router's own address, which every attached namespace can reach whatever the flows are. */
export const GATEWAY_ADDRESS = '198.18.0.1';

/** The VPC. Its router is the daemon's network namespace, which has no route out. Calls take effect in order. */
export interface Fabric {
  /** Makes a namespace whose eth0 has the address, and returns its path, for `nsenter --net=`. */
  attach(id: string, address: string): Promise<string>;
  /** Safe to repeat. */
  detach(id: string): Promise<void>;
  /** Gives the router an address to listen on and dial from, as a load balancer does. */
  addLocalAddress(address: string): Promise<void>;
  removeLocalAddress(address: string): Promise<void>;
  /** Replaces all flows and cuts at once. The router's connections to its own addresses need none. */
  setFlows(flows: readonly Flow[], cuts: readonly Cut[]): Promise<void>;
  /** While an address is silent, packets to and from it are dropped with no error. */
  setSilent(address: string, isSilent: boolean): Promise<void>;
  /** Replaces the names that resolve in the daemon, in its children and on machines that boot from now on. */
  setHosts(hosts: Readonly<Record<string, string>>): Promise<void>;
  readonly resolverFiles: Resolver['files'];
}

const ROUTER_SETTINGS = {
  ip_forward: 1,
  // The source check: with one route an interface, only the attached address passes as a source.
  'conf/all/rp_filter': 1,
  'conf/default/rp_filter': 1,
  // Every refusal is sent, so that no caller waits for a timeout instead.
  icmp_ratemask: 0,
};

export async function createFabric(stateFolder: string, image: MachineImage): Promise<Fabric> {
  if (!isIsolated()) throw new Error("The fabric would change the host's network: start it with spawnIsolated");
  const folder = resolve(stateFolder, 'fabric');
  await mkdir(folder, { recursive: true });
  await run('mount', ['-t', 'tmpfs', 'tmpfs', folder]);
  for (const [name, value] of Object.entries(ROUTER_SETTINGS)) {
    await writeFile(`/proc/sys/net/ipv4/${name}`, String(value));
  }
  await ip(['link set lo up', `address add ${GATEWAY_ADDRESS}/32 dev lo`]);
  const names = await createResolver(folder, GATEWAY_ADDRESS);
  const inTurn = pLimit(1);
  const links = new Map<string, string>();
  const locals = new Set<string>();
  const silent = new Set<string>();
  let linksMade = 0;
  let wanted: Parameters<Fabric['setFlows']> = [[], []];
  let loaded = '';

  async function loadRules(): Promise<void> {
    const [flows, cuts] = wanted;
    const rules = ruleset(flows, [...cuts, ...[...silent].map((address) => ({ address }))], GATEWAY_ADDRESS);
    if (rules !== loaded) await loadRuleset(rules, join(folder, 'flows.nft'), image);
    loaded = rules;
  }

  const fabric: Fabric = {
    attach: (id, address) =>
      inTurn(async () => {
        if (links.has(id)) throw new Error(`${id} is already attached`);
        const link = `veth${linksMade++}`;
        await connect(join(folder, link), link, address);
        links.set(id, link);
        return join(folder, link);
      }),
    detach: (id) =>
      inTurn(async () => {
        const link = links.get(id);
        links.delete(id);
        if (link) await disconnect(join(folder, link), link);
      }),
    addLocalAddress: (address) =>
      inTurn(async () => {
        await ip([`address replace ${address}/32 dev lo`]);
        locals.add(address);
      }),
    removeLocalAddress: (address) =>
      inTurn(async () => {
        if (locals.delete(address)) await ip([`address delete ${address}/32 dev lo`]);
      }),
    setFlows(flows, cuts) {
      wanted = [flows, cuts];
      return inTurn(loadRules);
    },
    setSilent(address, isSilent) {
      if (isSilent) silent.add(address);
      else silent.delete(address);
      return inTurn(loadRules);
    },
    setHosts: async (hosts) => names.set(hosts),
    resolverFiles: names.files,
  };
  await fabric.setFlows([], []);
  return fabric;
}

async function connect(namespace: string, link: string, address: string): Promise<void> {
  await writeFile(namespace, '');
  await run('unshare', [`--net=${namespace}`, 'true']);
  await ip([
    `link add ${link} type veth peer name eth0 netns "${namespace}"`,
    `address add ${GATEWAY_ADDRESS}/32 dev ${link}`,
    `link set ${link} up`,
    `route add ${address}/32 dev ${link}`,
  ]);
  const inside = [
    'link set lo up',
    `address add ${address}/32 dev eth0`,
    'link set eth0 up',
    `route add ${GATEWAY_ADDRESS} dev eth0`,
    `route add default via ${GATEWAY_ADDRESS}`,
  ];
  await run('nsenter', [`--net=${namespace}`, 'ip', '-batch', '-'], { input: `${inside.join('\n')}\n` });
}

async function disconnect(namespace: string, link: string): Promise<void> {
  // The kernel frees a namespace asynchronously; deleting the link frees the address now.
  await ip([`link delete ${link}`]);
  await run('umount', ['--lazy', namespace]);
  await rm(namespace);
}

export async function ip(commands: readonly string[]): Promise<void> {
  await run('ip', ['-batch', '-'], { input: `${commands.join('\n')}\n` });
}
