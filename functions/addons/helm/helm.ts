import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ObjectName } from '../../../shared/clients/kubernetes/types.ts';
import type { IdentitySource, TlsIdentity } from '../../../shared/clients/mutual-tls.ts';
import type { WithTimeout } from '../../../shared/clients/timeout.ts';
import { JOB_TIMEOUT } from '../../../shared/controller/addon-jobs.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { contentHash } from '../../../shared/core/documents.ts';
import type { ChartSpec } from '../../../shared/spec/spec.ts';
import { HASH_LABEL } from './revisions.ts';

export interface Helm {
  /** Installs or upgrades the release, without waiting for its pods. */
  install(server: string, chart: ChartSpec): Promise<void>;
  /** Applies that revision's manifest again, with no hooks. */
  rollBack(server: string, release: ObjectName, revision: number): Promise<void>;
  /** Succeeds when there is no such release. */
  uninstall(server: string, release: ObjectName): Promise<void>;
}

/** Where the function's layer puts it. */
const HELM = '/opt/helm/helm';
/** Leaves the job time to record the failure. */
export const HELM_TIMEOUT = JOB_TIMEOUT - MINUTE;
/** Longer than `HELM_TIMEOUT`, since a Helm that times out on a hook may delete the hook while it runs. */
const HOOK_LIMIT = '--timeout=1h';
/** Without force, one `kubectl edit` of a field that the chart sets would fail every later upgrade. */
const APPLY = ['--server-side=true', '--force-conflicts', '--history-max=10'];

export function connectHelm(identity: IdentitySource, withTimeout: WithTimeout, program = HELM): Helm {
  async function helm(server: string, args: readonly string[], values: object = {}): Promise<void> {
    const home = await mkdtemp(join(tmpdir(), 'helm-'));
    try {
      await writeFile(join(home, 'kubeconfig'), kubeconfig(server, await identity()), { mode: 0o600 });
      await writeFile(join(home, 'values.json'), JSON.stringify(values));
      await withTimeout((signal) => run(program, [...args, HOOK_LIMIT], home, signal), HELM_TIMEOUT);
    } finally {
      await rm(home, { recursive: true, force: true });
    }
  }

  return {
    install: (server, chart) => helm(server, installArguments(chart), chart.values),
    rollBack: (server, { namespace, name }, revision) =>
      helm(server, ['rollback', name, String(revision), `--namespace=${namespace}`, '--no-hooks', ...APPLY]),
    uninstall: (server, { namespace, name }) =>
      helm(server, ['uninstall', name, `--namespace=${namespace}`, '--ignore-not-found']),
  };
}

function installArguments(spec: ChartSpec): string[] {
  const { release, namespace, repository, chart, version } = spec;
  const isRegistry = repository.startsWith('oci://');
  const source = isRegistry ? [`${repository.replace(/\/$/, '')}/${chart}`] : [chart, `--repo=${repository}`];
  const options = [`--version=${version}`, `--namespace=${namespace}`, `--labels=${HASH_LABEL}=${contentHash(spec)}`];
  // Given no values at all, Helm would keep those of the last revision.
  const values = ['--values=values.json', '--reset-values'];
  return ['upgrade', '--install', release, ...source, ...options, ...values, '--create-namespace', ...APPLY];
}

function run(program: string, args: readonly string[], home: string, signal: AbortSignal): Promise<void> {
  const env = { HOME: home, KUBECONFIG: join(home, 'kubeconfig') };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd: home, env }, (error, _stdout, stderr) =>
      error ? reject(new Error(`helm: ${(/^Error: .*/ms.exec(stderr)?.[0] ?? error.message).trim()}`)) : resolve(),
    );
    // Given the signal, execFile would send SIGTERM, after which Helm goes on writing.
    signal.addEventListener('abort', () => child.kill('SIGKILL'));
  });
}

function kubeconfig(server: string, { authority, certificate, key }: TlsIdentity): string {
  const name = 'muster';
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(authority) } }],
    users: [{ name, user: { 'client-certificate-data': btoa(certificate), 'client-key-data': btoa(key) } }],
  });
}
