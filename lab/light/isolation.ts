/**
 * A light lab lives in a user namespace, with its own network, mounts and process ids. The daemon is process 1 there,
 * so however it ends, the kernel ends all that it started.
 */
import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { SECOND, sleep, systemClock } from '../../shared/core/clock.ts';
import { USER_NAMESPACE } from '../tools/prerequisites.ts';

const KILL_TIMEOUT = 60 * SECOND;
/** Fields of `/proc/PID/stat`, counted from the one after the program's name. */
const [STATE, THREADS, START_TIME] = [0, 17, 19];

export function spawnUnprivileged(command: string, args: readonly string[], options: SpawnOptions): ChildProcess {
  return spawn('unshare', [...USER_NAMESPACE, '--', command, ...args], options);
}

/** `/proc` is still the host's, so this is the id that the host knows the daemon by. */
export function recordDaemon(file: string): void {
  writeFileSync(file, identityOf('self') ?? '');
}

/** A stale record kills nothing, even if another process now has that id. */
export async function endRecordedDaemon(file: string): Promise<void> {
  const record = readFileSync(file, 'utf8');
  const pid = Number.parseInt(record, 10);
  const isRunning = (): boolean => identityOf(pid) === record;
  if (isRunning()) process.kill(pid, 'SIGKILL');
  const deadline = systemClock.now() + KILL_TIMEOUT;
  while (isRunning()) {
    if (systemClock.now() > deadline) throw new Error(`The lab's process ${pid} was killed but has not ended`);
    await sleep(systemClock, 20);
  }
}

/** Process ids are reused, but an id with its start time and the host's boot id is unique. */
function identityOf(pid: number | 'self'): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    // Its last thread ends only after every other process of the lab has.
    const hasEnded = fields[STATE] === 'Z' && Number(fields[THREADS]) <= 1;
    return hasEnded ? undefined : `${Number.parseInt(stat, 10)} ${fields[START_TIME]} ${boot}`;
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}
