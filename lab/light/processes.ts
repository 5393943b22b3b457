/** A cluster's one real etcd, API server, controller manager and scheduler. */
import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { MINUTE, SECOND, sleep, systemClock } from '../../shared/core/clock.ts';
import type { Files } from '../../shared/core/documents.ts';
import { apiServer } from '../../shared/core/names.ts';
import { issueClientCredential } from '../../shared/pki/authorities.ts';
import type { Credential } from '../../shared/pki/keys.ts';
import { kubeconfigText } from '../daemon/kubeconfig-text.ts';
import type { Journal } from '../services/journal.ts';
import { type Api, connectApi } from './api-client.ts';
import { bindClusterAdmins } from './bootstrap.ts';
import {
  apiServerFlags,
  type ClusterConfiguration,
  clientFlags,
  commandLine,
  controllerFlags,
  etcdFlags,
  extraFlags,
  SERVING_FILE,
} from './component-flags.ts';
import { CERTIFICATE_LIFETIME, issueServerCredential } from './keys.ts';

export interface ProcessConfig {
  readonly folder: string;
  /** The address that only this cluster's processes listen on. */
  readonly loopback: string;
  readonly etcd: string;
  readonly programs: string;
  readonly journal: Journal;
}

export interface InitInput {
  /** What was sealed to the first control-plane node. */
  readonly files: Files;
  readonly configuration: ClusterConfiguration;
  readonly address: string;
}

export interface Processes {
  readonly administrator: Api;
  /** Adds an address to the API server's certificate, which it soon reloads. */
  certify(address: string): Promise<void>;
  /** Each runs until its signal aborts, and can then be run again. */
  runEtcd(signal: AbortSignal): Promise<void>;
  runKubernetes(signal: AbortSignal): Promise<void>;
}

const START_LIMIT = 4 * MINUTE;
/** Garbage is collected half as often: a lab is shorter of cores than of memory. */
const GO_SETTINGS = { GOGC: '200' };

export function authorityIn(files: Files, name: 'ca' | 'etcd/ca'): Credential {
  return { certificate: files[`pki/${name}.crt`] ?? '', key: files[`pki/${name}.key`] ?? '' };
}

/** Writes the cluster's files. Nothing runs yet. */
export async function prepareProcesses(config: ProcessConfig, initInput: InitInput): Promise<Processes> {
  const { loopback, programs } = config;
  const { files, configuration, address } = initInput;
  const authority = authorityIn(files, 'ca');
  const hosts = new Set([
    loopback,
    configuration.controlPlaneEndpoint.replace(/:\d+$/, ''),
    ...(configuration.apiServer?.certSANs ?? []),
  ]);
  const issue = (user: string, group: string): Promise<Credential> =>
    issueClientCredential(authority, { user, group }, systemClock.now(), CERTIFICATE_LIFETIME);

  async function write(path: string, text: string): Promise<void> {
    await mkdir(dirname(join(config.folder, path)), { recursive: true });
    await writeFile(join(config.folder, path), text, { mode: 0o600 });
  }

  async function certify(host: string): Promise<void> {
    const { certificate, key } = await issueServerCredential(authority, [...hosts.add(host)]);
    await write(SERVING_FILE, `${certificate}\n${key}`);
  }

  async function runClient(name: string, signal: AbortSignal, flags: object): Promise<void> {
    const credential = await issue(`system:${name}`, 'system:authenticated');
    const context = { name, server: apiServer(loopback), authority: authority.certificate, credential };
    await write(`${name}.conf`, kubeconfigText([context]));
    await keepRunning(config, join(programs, name), commandLine({ ...flags, ...clientFlags(name) }), signal);
  }

  for (const [path, text] of Object.entries(files)) await write(path, text);
  await certify(address);
  const credential = await issue('kubernetes-super-admin', 'system:masters');
  const { signal } = new AbortController();
  const administrator = connectApi({ host: () => loopback, authority: authority.certificate, credential, signal });
  return {
    administrator,
    certify,
    runEtcd: (signal) => keepRunning(config, config.etcd, commandLine(etcdFlags(loopback, configuration)), signal),
    async runKubernetes(signal) {
      const serverFlags = commandLine(apiServerFlags(configuration, loopback, address));
      void keepRunning(config, join(programs, 'kube-apiserver'), serverFlags, signal);
      await untilReady(administrator, signal);
      await bindClusterAdmins(administrator);
      await Promise.all([
        runClient('kube-controller-manager', signal, controllerFlags(configuration)),
        runClient('kube-scheduler', signal, extraFlags(configuration.scheduler)),
      ]);
    },
  };
}

export async function untilReady(api: Api, signal: AbortSignal): Promise<void> {
  const deadline = systemClock.now() + START_LIMIT;
  for (;;) {
    try {
      return void (await api.call('GET', '/readyz'));
    } catch (cause) {
      if (signal.aborted || systemClock.now() > deadline) throw new Error('the API server did not start', { cause });
      await sleep(systemClock, 200);
    }
  }
}

/** Restarts a process that exits, as the kubelet does a static pod. */
async function keepRunning(
  { folder, journal }: ProcessConfig,
  program: string,
  args: string[],
  signal: AbortSignal,
): Promise<void> {
  const logFile = join(folder, `${basename(program)}.log`);
  while (!signal.aborted) {
    const log = openSync(logFile, 'a');
    const options = { cwd: folder, env: GO_SETTINGS, signal, killSignal: 'SIGKILL' } as const;
    const child = spawn(program, args, { ...options, stdio: ['ignore', log, log] });
    closeSync(log);
    await new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
    if (!signal.aborted) journal.write('lab', `${basename(program)} ended, and is started again; see ${logFile}`);
    await sleep(systemClock, 2 * SECOND, signal);
  }
}
