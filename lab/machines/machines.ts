import type { ChildProcess } from 'node:child_process';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { SECOND, sleep, systemClock } from '../../shared/core/clock.ts';
import type { Hardware, Machine, MachineSpec } from '../cloud/hardware.ts';
import { checkoutRoot } from '../tools/paths.ts';
import { agentCgroup, runScript } from './agent.ts';
import { destroyCgroup, freezerOf, isPopulated, spawnInCgroup } from './cgroup.ts';
import { createDisk } from './disk.ts';
import type { Fabric } from './fabric.ts';
import type { MachineImage } from './image-layout.ts';
import { probe } from './probe.ts';
import { FileDisks } from './volumes/file-disks.ts';

interface MachinesOptions {
  readonly stateFolder: string;
  /** The lab's cgroup. Each machine gets one below it. */
  readonly cgroup: string;
  readonly fabric: Fabric;
  imageFor(spec: MachineSpec): MachineImage;
}

export interface Machines extends Hardware {
  /** The host's id for the systemd of a machine that is on. */
  pidOf(instanceId: string): number | undefined;
}

const BOOT = join(checkoutRoot, 'lab/machines/shell/boot.sh');
/** Where cloud-init reads what EC2's metadata service would tell it. */
const SEED = '/var/lib/cloud/seed/nocloud';
const NAMESPACES = ['--mount', '--uts', '--ipc', '--pid', '--cgroup'];
const BOOT_TIMEOUT = 90 * SECOND;

/** Has a folder for each machine, by its instance id. */
export function machinesFolder(stateFolder: string): string {
  return resolve(stateFolder, 'machines');
}

/** Every machine imports the image archives that are here. */
export function archivesFolder(stateFolder: string): string {
  return resolve(stateFolder, 'image-archives');
}

/** Real machines: each is a systemd in its own namespaces and cgroup, on an overlay of its image. */
export function createMachines(options: MachinesOptions): Machines {
  const pids = new Map<string, number>();
  const disks = new FileDisks(resolve(options.stateFolder, 'volumes'));
  return {
    disks,
    boot: (spec) => boot(spec, options, pids, disks),
    probe,
    pidOf: (instanceId) => pids.get(instanceId),
  };
}

async function boot(
  spec: MachineSpec,
  options: MachinesOptions,
  pids: Map<string, number>,
  disks: FileDisks,
): Promise<Machine> {
  const { instanceId, address } = spec;
  const { fabric } = options;
  const folder = join(machinesFolder(options.stateFolder), instanceId);
  const archives = archivesFolder(options.stateFolder);
  const cgroup = join(options.cgroup, instanceId);
  const image = options.imageFor(spec);
  const hostname = `ip-${address.replaceAll('.', '-')}`;
  let system: ChildProcess | undefined;
  let freezer = freezerOf(cgroup);
  let destroyed: Promise<void> | undefined;

  async function powerOn(): Promise<void> {
    if (system) return;
    await fabric.setSilent(address, false);
    // A new network namespace, since no route, rule or connection survives a boot.
    const network = await fabric.attach(instanceId, address);
    const devices = join(folder, 'devices');
    await rm(devices, { recursive: true, force: true });
    await mkdir(join(devices, 'disk/by-id'), { recursive: true });
    await disks.plugAll(instanceId, devices);
    freezer = freezerOf(cgroup);
    const started = await startSystem(cgroup, network, [folder, `${image.layer}:${image.base}`, hostname, archives]);
    system = started.on('exit', () => system === started && pids.delete(instanceId));
    await awaitAgent(started, cgroup);
    pids.set(instanceId, Number(await readFile(join(folder, 'pid'), 'utf8')));
    await disks.poweredOn(instanceId, { dev: `/proc/${pidWhileOn()}/root/dev`, whileFrozen });
  }

  function whileFrozen(work: () => Promise<void>): Promise<void> {
    freezer.freeze();
    return work().finally(freezer.thaw);
  }

  async function powerOff(): Promise<void> {
    system = undefined;
    pids.delete(instanceId);
    freezer.freeze();
    await disks.cutPower(instanceId).finally(() => destroyCgroup(cgroup));
    await fabric.detach(instanceId);
  }

  async function release(): Promise<void> {
    await powerOff();
    await fabric.setSilent(address, false);
    await rm(folder, { recursive: true, force: true });
  }

  function pidWhileOn(): number {
    const pid = pids.get(instanceId);
    if (pid === undefined) throw new Error(`Machine ${instanceId} is off`);
    return pid;
  }

  try {
    const resolver = fabric.resolverFiles();
    await createDisk(folder, image, {
      '/etc/hosts': `${resolver.hosts}${address} ${hostname}\n`,
      '/etc/resolv.conf': resolver['resolv.conf'],
      '/etc/hostname': `${hostname}\n`,
      [`${SEED}/meta-data`]: JSON.stringify({ 'instance-id': instanceId, 'local-hostname': hostname }),
      [`${SEED}/user-data`]: '',
    });
    await powerOn();
  } catch (cause) {
    await release();
    throw new Error(`Machine ${instanceId} did not boot: ${(cause as Error).message}`, { cause });
  }
  return {
    powerOn,
    powerOff,
    async run(script, signal) {
      const pid = pidWhileOn();
      const result = await runScript(pid, cgroup, script, signal);
      if (pidWhileOn() !== pid) throw new Error(`Machine ${instanceId} was restarted`);
      return result;
    },
    async freeze() {
      freezer.freeze();
      // The kernel is the host's, and would go on accepting connections.
      await fabric.setSilent(address, true);
    },
    destroy() {
      destroyed ??= release();
      return destroyed;
    },
  };
}

/** Returns a process that lives as long as the machine is on. */
async function startSystem(cgroup: string, network: string, bootArguments: readonly string[]): Promise<ChildProcess> {
  await mkdir(cgroup);
  const isolation = ['nsenter', `--net=${network}`, 'unshare', ...NAMESPACES, '--fork'];
  return spawnInCgroup(cgroup, [...isolation, BOOT, ...bootArguments], {
    // The script changes root halfway, and this finds its programs on both sides.
    env: { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' },
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
}

async function awaitAgent(system: ChildProcess, cgroup: string): Promise<void> {
  const deadline = systemClock.now() + BOOT_TIMEOUT;
  let output = '';
  let failure: Error | undefined;
  system.stderr?.on('data', (chunk: Buffer) => {
    output += chunk;
  });
  system.on('error', (error) => {
    failure = error;
  });
  system.on('close', () => {
    failure ??= new Error(`it went off. ${output.trim()}`);
  });
  while (!(await isPopulated(agentCgroup(cgroup)))) {
    if (failure) throw failure;
    if (systemClock.now() > deadline) throw new Error(`its agent did not start in time. ${output.trim()}`);
    await sleep(systemClock, 25);
  }
}
