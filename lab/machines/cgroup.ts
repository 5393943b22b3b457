import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { readdir, readFile, rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SECOND, sleep, systemClock } from '../../shared/core/clock.ts';
import { checkoutRoot } from '../tools/paths.ts';
import { cgroup2Mount } from '../tools/prerequisites.ts';

const PREFIX = 'muster-lab-';
const IN_CGROUP = join(checkoutRoot, 'lab/machines/shell/in-cgroup.sh');
const KILL_TIMEOUT = 60 * SECOND;

/** The cgroup that holds every process of a lab. */
export function labCgroup(labName: string): string {
  if (!/^[\w-]+$/.test(labName)) throw new Error(`A lab's name is letters, digits, - and _, not "${labName}"`);
  const mount = cgroup2Mount();
  if (!mount) throw new Error('The full lab needs a cgroup2 mount, and this host has none');
  return join(mount, PREFIX + labName);
}

/** Starts a lab's daemon. Its mounts and networks are private, so they vanish with the lab's last process. */
export function spawnIsolated(
  cgroup: string,
  command: string,
  args: readonly string[],
  options: SpawnOptions,
): ChildProcess {
  const own = join(cgroup, 'daemon');
  mkdirSync(own, { recursive: true });
  return spawnInCgroup(own, ['unshare', '--mount', '--net', '--', command, ...args], options);
}

/** Whether this process descends from `spawnIsolated`. */
export function isIsolated(): boolean {
  return new RegExp(`^0::.*/${PREFIX}[\\w-]+/daemon$`, 'm').test(readFileSync('/proc/self/cgroup', 'utf8'));
}

/** The command keeps the child's process id and inherited files. */
export function spawnInCgroup(cgroup: string, command: readonly string[], options: SpawnOptions): ChildProcess {
  return spawn(IN_CGROUP, [cgroup, ...command], options);
}

export async function isPopulated(cgroup: string): Promise<boolean> {
  const events = await readFile(join(cgroup, 'cgroup.events'), 'utf8').catch(ignoreAbsence);
  return events?.includes('populated 1') ?? false;
}

/** Keeps a cgroup frozen for as long as anybody wants it so. Frozen processes can still be killed. */
export function freezerOf(cgroup: string): { freeze(): void; thaw(): void } {
  let holds = 0;
  function change(by: number): void {
    holds += by;
    if (existsSync(cgroup)) writeFileSync(join(cgroup, 'cgroup.freeze'), holds > 0 ? '1' : '0', { flag: 'r+' });
  }
  return { freeze: () => change(1), thaw: () => change(-1) };
}

export async function isFrozen(cgroup: string): Promise<boolean> {
  return (await readFile(join(cgroup, 'cgroup.freeze'), 'utf8').catch(ignoreAbsence)) === '1\n';
}

/** Kills all that is in a lab's cgroup, or in one below it, and removes it. */
export async function destroyCgroup(cgroup: string): Promise<void> {
  if (!cgroup.includes(`/${PREFIX}`)) throw new Error(`${cgroup} is not a lab's cgroup`);
  const deadline = systemClock.now() + KILL_TIMEOUT;
  while (!(await killAndRemove(cgroup))) {
    if (systemClock.now() > deadline) throw new Error(`Processes in ${cgroup} were killed but have not ended`);
    await sleep(systemClock, 20);
  }
}

async function killAndRemove(cgroup: string): Promise<boolean> {
  await writeFile(join(cgroup, 'cgroup.kill'), '1', { flag: 'r+' }).catch(ignoreAbsence);
  if (await isPopulated(cgroup)) return false;
  try {
    await removeTree(cgroup);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EBUSY') return false;
    throw error;
  }
}

async function removeTree(cgroup: string): Promise<void> {
  const entries = await readdir(cgroup, { withFileTypes: true }).catch(ignoreAbsence);
  for (const entry of entries ?? []) {
    if (entry.isDirectory()) await removeTree(join(cgroup, entry.name));
  }
  await rmdir(cgroup).catch(ignoreAbsence);
}

/** The files of a cgroup that is being removed return ENODEV. */
function ignoreAbsence(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENODEV') throw error;
}
