/** All that differs between the full lab and the light one. */
import type { Hardware } from '../cloud/hardware.ts';
import type { Network } from '../cloud/network/network.ts';
import { createFlatFabric } from '../light/fabric.ts';
import { createScriptedHardware, type ScriptedOptions } from '../light/hardware.ts';
import { recordDaemon } from '../light/isolation.ts';
import { labCgroup } from '../machines/cgroup.ts';
import { createFabric, type Fabric } from '../machines/fabric.ts';
import type { Cut } from '../machines/firewall.ts';
import type { MachineImage } from '../machines/image-layout.ts';
import { createMachines } from '../machines/machines.ts';
import { STACK_TAG } from '../stack/resources/groups.ts';
import type { Layout } from './layout.ts';
import type { Depth } from './protocol.ts';

export interface Backend extends Hardware {
  readonly depth: Depth;
  readonly fabric: Fabric;
  /** Makes the fabric follow the security groups, and the cuts. */
  filter(network: Network, cuts: readonly Cut[]): Promise<void>;
  /** The host's id for a process on the machine. Throws when there is none. */
  pidOf(instanceId: string): number;
}

export function notRunning(instanceId: string): Error {
  return new Error(`the lab has no running instance ${instanceId}`);
}

/** `images` are by stack name. */
export async function fullBackend(
  { name, folder }: Layout,
  image: MachineImage,
  images: ReadonlyMap<string, MachineImage>,
): Promise<Backend> {
  const fabric = await createFabric(folder, image);
  const machines = createMachines({
    stateFolder: folder,
    fabric,
    cgroup: labCgroup(name),
    imageFor: ({ tags }) => images.get(tags[STACK_TAG] ?? '') ?? image,
  });
  return {
    ...machines,
    depth: 'full',
    fabric,
    filter: (network, cuts) => fabric.setFlows(network.flows(), cuts),
    pidOf(instanceId) {
      const pid = machines.pidOf(instanceId);
      if (pid === undefined) throw notRunning(instanceId);
      return pid;
    },
  };
}

export async function lightBackend(layout: Layout, options: Omit<ScriptedOptions, 'stateFolder'>): Promise<Backend> {
  recordDaemon(layout.lightDaemon);
  return {
    ...createScriptedHardware({ ...options, stateFolder: layout.folder }),
    depth: 'light',
    fabric: await createFlatFabric(layout.folder),
    filter: async () => undefined,
    pidOf() {
      throw new Error('the machines of a light lab are scripted and run no commands: "lab exec" needs the full lab');
    },
  };
}
