import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { numberToAddress, parseCidr } from '../../shared/core/cidr.ts';
import { systemClock } from '../../shared/core/clock.ts';
import type { Files } from '../../shared/core/documents.ts';
import type { Hardware, Machine, MachineSpec } from '../cloud/hardware.ts';
import { probe } from '../machines/probe.ts';
import { MemoryDisks } from '../scripted/disks.ts';
import { type MachineKey, scriptedMachine } from '../scripted/machine.ts';
import { DEFAULT_TIMES, type TimingProfile } from '../scripted/profile.ts';
import { nodeFilesIn } from '../scripted/script-inputs.ts';
import type { Journal } from '../services/journal.ts';
import { Cluster } from './cluster.ts';
import { createMachineKey } from './keys.ts';
import { type Clusters, linkTo } from './link.ts';

export interface ScriptedOptions {
  readonly stateFolder: string;
  readonly etcd: string;
  /** Folders of programs, by Kubernetes version. */
  readonly releases: ReadonlyMap<string, string>;
  readonly journal: Journal;
}

const LOOPBACKS = parseCidr('127.1.0.0/16').first;

/** Short, so that a measured time is Muster's and Kubernetes' own. */
const FAST_PROFILE: TimingProfile = (stage) => DEFAULT_TIMES[stage] / 10;

export function createScriptedHardware(options: ScriptedOptions): Hardware {
  const clusters = createClusters(options);
  const disks = new MemoryDisks();
  return { disks, probe, boot: (spec) => boot(spec, clusters, disks) };
}

function createClusters({ stateFolder, etcd, releases, journal }: ScriptedOptions): Clusters {
  const byEndpoint = new Map<string, Cluster>();
  let count = 0;
  return {
    at: (endpoint) => byEndpoint.get(endpoint),
    initCluster(initInput, firstNode) {
      const { kubernetesVersion, controlPlaneEndpoint } = initInput.configuration;
      const programs = releases.get(kubernetesVersion.replace(/^v/, ''));
      if (!programs) throw new Error(`the lab has no Kubernetes ${kubernetesVersion}`);
      const folder = join(stateFolder, 'clusters', firstNode);
      const config = { folder, loopback: numberToAddress(LOOPBACKS + ++count), etcd, programs, journal };
      const cluster = new Cluster(config, initInput, firstNode);
      byEndpoint.set(controlPlaneEndpoint.toLowerCase(), cluster);
      return cluster;
    },
  };
}

async function boot(spec: MachineSpec, clusters: Clusters, disks: MemoryDisks): Promise<Machine> {
  const { recipient, open } = await createMachineKey();
  let controller = newBootController();
  let prepared: Files = {};
  let opened: Files = {};
  const key: MachineKey = {
    recipient,
    async open(envelope) {
      opened = await open(envelope);
      return opened;
    },
  };
  const link = linkTo({
    clusters,
    address: spec.address,
    signal: () => controller.signal,
    files: () => ({ ...prepared, ...opened }),
  });
  const machine = scriptedMachine(spec, { clock: systemClock, link, disks, profile: FAST_PROFILE, newKey: () => key });
  const abortingCalls = (halt: () => Promise<void>) => (): Promise<void> => {
    controller.abort(new Error('the machine is off'));
    return halt();
  };
  return {
    run(script, ...rest) {
      if (script.name === 'prepare') prepared = nodeFilesIn(script.parameters.NodeFiles);
      return machine.run(script, ...rest);
    },
    powerOff: abortingCalls(machine.powerOff),
    freeze: abortingCalls(machine.freeze),
    destroy: abortingCalls(machine.destroy),
    powerOn() {
      if (controller.signal.aborted) controller = newBootController();
      return machine.powerOn();
    },
  };
}

function newBootController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
