import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { numberToAddress, parseCidr } from '../../shared/core/cidr.ts';
import { systemClock } from '../../shared/core/clock.ts';
import type { Files } from '../../shared/core/documents.ts';
import type { Hardware, Machine, MachineSpec } from '../cloud/hardware.ts';
import { probe } from '../machines/probe.ts';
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

/** Quick enough that the time that passes is Muster's and Kubernetes' own. */
const brisk: TimingProfile = (stage) => DEFAULT_TIMES[stage] / 10;

export function createScriptedHardware(options: ScriptedOptions): Hardware {
  const clusters = createClusters(options);
  return { probe, boot: (spec) => boot(spec, clusters) };
}

function createClusters({ stateFolder, etcd, releases, journal }: ScriptedOptions): Clusters {
  const byEndpoint = new Map<string, Cluster>();
  let founded = 0;
  return {
    at: (endpoint) => byEndpoint.get(endpoint),
    found(founding, firstNode) {
      const { kubernetesVersion, controlPlaneEndpoint } = founding.configuration;
      const programs = releases.get(kubernetesVersion.replace(/^v/, ''));
      if (!programs) throw new Error(`the lab has no Kubernetes ${kubernetesVersion}`);
      const folder = join(stateFolder, 'clusters', firstNode);
      const site = { folder, loopback: numberToAddress(LOOPBACKS + ++founded), etcd, programs, journal };
      const cluster = new Cluster(site, founding, firstNode);
      byEndpoint.set(controlPlaneEndpoint.toLowerCase(), cluster);
      return cluster;
    },
  };
}

async function boot(spec: MachineSpec, clusters: Clusters): Promise<Machine> {
  const { recipient, open } = await createMachineKey();
  let power = newPower();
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
    power: () => power.signal,
    files: () => ({ ...prepared, ...opened }),
  });
  const machine = scriptedMachine(spec, { clock: systemClock, link, profile: brisk, newKey: () => key });
  const hangingUp = (halt: () => Promise<void>) => (): Promise<void> => {
    power.abort(new Error('the machine is off'));
    return halt();
  };
  return {
    run(script, ...rest) {
      if (script.name === 'prepare') prepared = nodeFilesIn(script.parameters.NodeFiles);
      return machine.run(script, ...rest);
    },
    powerOff: hangingUp(machine.powerOff),
    freeze: hangingUp(machine.freeze),
    destroy: hangingUp(machine.destroy),
    powerOn() {
      if (power.signal.aborted) power = newPower();
      return machine.powerOn();
    },
  };
}

function newPower(): AbortController {
  const power = new AbortController();
  setMaxListeners(0, power.signal);
  return power;
}
