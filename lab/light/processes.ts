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
  /** What was sealed to the first control plane. */
  readonly files: Files;
  readonly configuration: ClusterConfiguration;
  readonly address: string;
}

export interface Processes {
  readonly administrator: Api;
  /** Adds an address to the API server's certificate, which it soon reloads. */
  certify(address: string): Promise<void>;
  /** Each runs until its `power` aborts, and can then be run again. */
  runEtcd(power: AbortSignal): Promise<void>;
  runKubernetes(power: AbortSignal): Promise<void>;
}

const START_LIMIT = 4 * MINUTE;

export function authorityIn(files: Files, name: 'ca' | 'etcd/ca'): Credential {
  return { certificate: files[`pki/${name}.crt`] ?? '', key: files[`pki/${name}.key`] ?? '' };
}

/** Writes the cluster's files. Nothing runs yet. */
export async function prepareProcesses(site: ProcessConfig, founding: InitInput): Promise<Processes> {
  const { loopback, programs } = site;
  const { files, configuration, address } = founding;
  const authority = authorityIn(files, 'ca');
  const hosts = new Set([loopback, configuration.controlPlaneEndpoint.replace(/:\d+$/, '')]);
  const issue = (user: string, group: string): Promise<Credential> =>
    issueClientCredential(authority, { user, group }, systemClock.now(), CERTIFICATE_LIFETIME);

  async function write(path: string, text: string): Promise<void> {
    await mkdir(dirname(join(site.folder, path)), { recursive: true });
    await writeFile(join(site.folder, path), text, { mode: 0o600 });
  }

  async function certify(host: string): Promise<void> {
    const { certificate, key } = await issueServerCredential(authority, [...hosts.add(host)]);
    await write(SERVING_FILE, `${certificate}\n${key}`);
  }

  async function runClient(name: string, power: AbortSignal, flags: object = {}): Promise<void> {
    const credential = await issue(`system:${name}`, 'system:authenticated');
    const context = { name, server: apiServer(loopback), authority: authority.certificate, credential };
    await write(`${name}.conf`, kubeconfigText([context]));
    await keepRunning(site, join(programs, name), commandLine({ ...clientFlags(name), ...flags }), power);
  }

  for (const [path, text] of Object.entries(files)) await write(path, text);
  await certify(address);
  const credential = await issue('kubernetes-super-admin', 'system:masters');
  const { signal: forEver } = new AbortController();
  const administrator = connectApi({
    host: () => loopback,
    authority: authority.certificate,
    credential,
    power: forEver,
  });
  return {
    administrator,
    certify,
    runEtcd: (power) => keepRunning(site, site.etcd, commandLine(etcdFlags(loopback)), power),
    async runKubernetes(power) {
      const serverFlags = commandLine(apiServerFlags(configuration, loopback, address));
      void keepRunning(site, join(programs, 'kube-apiserver'), serverFlags, power);
      await untilReady(administrator, power);
      await bindClusterAdmins(administrator);
      await Promise.all([
        runClient('kube-controller-manager', power, controllerFlags(configuration)),
        runClient('kube-scheduler', power),
      ]);
    },
  };
}

export async function untilReady(api: Api, power: AbortSignal): Promise<void> {
  const deadline = systemClock.now() + START_LIMIT;
  for (;;) {
    try {
      return void (await api.call('GET', '/readyz'));
    } catch (cause) {
      if (power.aborted || systemClock.now() > deadline) throw new Error('the API server did not start', { cause });
      await sleep(systemClock, 200);
    }
  }
}

/** As the kubelet keeps a static pod. */
async function keepRunning(
  { folder, journal }: ProcessConfig,
  program: string,
  args: string[],
  power: AbortSignal,
): Promise<void> {
  const logFile = join(folder, `${basename(program)}.log`);
  while (!power.aborted) {
    const log = openSync(logFile, 'a');
    const child = spawn(program, args, {
      cwd: folder,
      env: {},
      stdio: ['ignore', log, log],
      signal: power,
      killSignal: 'SIGKILL',
    });
    closeSync(log);
    await new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
    if (!power.aborted) journal.write('lab', `${basename(program)} ended, and is started again; see ${logFile}`);
    await sleep(systemClock, 2 * SECOND, power);
  }
}
