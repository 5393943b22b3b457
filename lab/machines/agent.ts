import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Script, ScriptResult } from '../cloud/hardware.ts';
import { spawnInCgroup } from './cgroup.ts';

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const SCRIPTS = '/var/lib/lab-agent';
const NAMESPACES = ['--mount', '--uts', '--ipc', '--net', '--pid', '--cgroup'];

/** How the host runs a command on the machine whose systemd has this process id. */
export function enterCommand(pid: number, command: readonly string[]): { program: string; args: string[] } {
  return { program: 'nsenter', args: nsenterArguments(pid, { HOME: '/root' }, command) };
}

function nsenterArguments(
  pid: number,
  environment: Readonly<Record<string, string>>,
  command: readonly string[],
): string[] {
  const variables = Object.entries({ PATH, ...environment }).map(([name, value]) => `${name}=${value}`);
  return ['--target', String(pid), ...NAMESPACES, '--', '/usr/bin/env', '-i', ...variables, ...command];
}

/** Scripts belong to a unit, as the SSM agent's do, so systemd knows where they come from. */
export function agentCgroup(machineCgroup: string): string {
  return join(machineCgroup, 'system.slice/lab-agent.service');
}

/** Runs a script as the SSM agent does: from a file, which stays on the machine, through `sh -c`, without HOME. */
export async function runScript(
  pid: number,
  machineCgroup: string,
  script: Script,
  signal: AbortSignal,
): Promise<ScriptResult> {
  const file = `${SCRIPTS}/${randomUUID()}.sh`;
  // Written in one go: a process forked while the file is open would make it "busy" to execute.
  writeFileSync(`/proc/${pid}/root${file}`, `${script.text}\n`, { mode: 0o700 });
  const command = ['nsenter', ...nsenterArguments(pid, script.environment, ['sh', '-c', file])];
  const child = spawnInCgroup(agentCgroup(machineCgroup), command, {
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  child.stdout?.on('data', (chunk: Buffer) => stdout.push(chunk));
  child.stderr?.on('data', (chunk: Buffer) => stderr.push(chunk));

  function abort(): void {
    if (child.pid !== undefined) killGroup(child.pid);
    // A process that has left the group may still hold the pipes.
    child.stdout?.destroy();
    child.stderr?.destroy();
  }
  if (signal.aborted) abort();
  signal.addEventListener('abort', abort);
  try {
    const [code, killer] = (await once(child, 'close')) as [number | null, NodeJS.Signals];
    return {
      exitCode: code ?? 128 + constants.signals[killer],
      stdout: Buffer.concat(stdout).toString(),
      stderr: Buffer.concat(stderr).toString(),
    };
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
