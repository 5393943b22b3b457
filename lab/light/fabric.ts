import { mkdir } from 'node:fs/promises';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { type Fabric, GATEWAY_ADDRESS, ip } from '../machines/fabric.ts';
import { createResolver } from '../machines/resolver.ts';

/** The VPC as one loopback interface on which every address is local. It filters nothing, and nothing leaves it. */
export async function createFlatFabric(stateFolder: string): Promise<Fabric> {
  if (process.pid !== 1 || Object.keys(networkInterfaces()).length > 0) {
    throw new Error("The fabric would change the host's network: start it with spawnUnprivileged");
  }
  const folder = join(stateFolder, 'fabric');
  await mkdir(folder, { recursive: true });
  await ip(['link set lo up', `address add ${GATEWAY_ADDRESS}/32 dev lo`, 'route add local 0.0.0.0/0 dev lo']);
  const names = await createResolver(folder, GATEWAY_ADDRESS);
  const nothing = async (): Promise<void> => undefined;
  return {
    attach: async () => '/proc/self/ns/net',
    detach: nothing,
    addLocalAddress: nothing,
    removeLocalAddress: nothing,
    setFlows: nothing,
    setSilent: nothing,
    setHosts: async (hosts) => names.set(hosts),
    resolverFiles: names.files,
  };
}
