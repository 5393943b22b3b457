import { execFile } from 'node:child_process';
import { join } from 'node:path';
import type { ObjectName } from '../../../shared/clients/kubernetes/types.ts';
import type { IdentitySource, TlsIdentity } from '../../../shared/clients/mutual-tls.ts';
import type { WithTimeout } from '../../../shared/clients/timeout.ts';
import { JOB_TIMEOUT } from '../../../shared/controller/addon-jobs.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { contentHash, type Files } from '../../../shared/core/documents.ts';
import type { ChartSpec } from '../../../shared/spec/spec.ts';
import type { Logins } from './ecr.ts';
import { inFolder, readChart } from './folders.ts';
import { HASH_LABEL } from './revisions.ts';

/** A chart's files are in base64. */
export interface Helm {
  pull(chart: ChartSpec): Promise<Files>;
  /** The YAML in `crds/` of the chart, and of the subcharts that its values switch on. */
  definitions(chart: ChartSpec, files: Files, kubernetesVersion: string): Promise<string>;
  /** Installs or upgrades the release, without its `crds/`, and without waiting for its pods. */
  install(server: string, chart: ChartSpec, files: Files): Promise<void>;
  /** Applies that revision's manifest again, with no hooks. */
  rollBack(server: string, release: ObjectName, revision: number): Promise<void>;
  /** Succeeds when there is no such release. */
  uninstall(server: string, release: ObjectName): Promise<void>;
}

interface HelmClients {
  readonly identity: IdentitySource;
  readonly withTimeout: WithTimeout;
  readonly loginFor: Logins;
}

/** Where the function's layer puts it. */
const HELM = '/opt/helm/helm';
/** Leaves the job time to record the failure. */
export const HELM_TIMEOUT = JOB_TIMEOUT - MINUTE;
const PULL_TIMEOUT = 5 * MINUTE;
/** Longer than `HELM_TIMEOUT`, since a Helm that times out on a hook may delete the hook while it runs. */
const HOOK_LIMIT = '--timeout=1h';
/** Without force, one `kubectl edit` of a field that the chart sets would fail every later upgrade. */
const APPLY = ['--server-side=true', '--force-conflicts', '--history-max=10'];

/** A template of the chart or of a subchart. */
const TEMPLATE = /^(charts\/[^/]+\/)*templates\//;

export function connectHelm({ identity, withTimeout, loginFor }: HelmClients, program = HELM): Helm {
  const helm = (args: readonly string[], home: string, limit = PULL_TIMEOUT): Promise<string> =>
    withTimeout((signal) => run(program, args, home, signal), limit);

  async function inCluster(server: string, args: readonly string[], files: Files = {}): Promise<void> {
    const all = { ...files, kubeconfig: btoa(kubeconfig(server, await identity())) };
    await inFolder(all, (home) => helm([...args, HOOK_LIMIT], home, HELM_TIMEOUT));
  }

  return {
    async pull({ repository, chart, version }) {
      const host = /^oci:\/\/([^/]+)/.exec(repository)?.[1];
      const auth = host && (await loginFor(host));
      const source = host ? [`${repository.replace(/\/$/, '')}/${chart}`] : [chart, `--repo=${repository}`];
      return inFolder({ 'registries.json': encode({ auths: auth ? { [host]: { auth } } : {} }) }, async (home) => {
        await helm(['pull', ...source, `--version=${version}`, '--untar', '--untardir=pulled'], home);
        return readChart(join(home, 'pulled'));
      });
    },
    definitions(chart, files, kubernetesVersion) {
      // Without its templates, a chart renders with no cluster.
      const rest = Object.fromEntries(Object.entries(files).filter(([path]) => !TEMPLATE.test(path)));
      const args = ['template', ...chartArguments(chart), '--include-crds', `--kube-version=${kubernetesVersion}`];
      return inFolder(inputsOf(chart, rest), (home) => helm(args, home));
    },
    install(server, chart, files) {
      // Given no values at all, Helm would keep those of the last revision.
      const options = ['--reset-values', `--labels=${HASH_LABEL}=${contentHash(chart)}`, '--create-namespace'];
      const args = ['upgrade', '--install', ...chartArguments(chart), ...options, '--skip-crds', ...APPLY];
      return inCluster(server, args, inputsOf(chart, files));
    },
    rollBack: (server, { namespace, name }, revision) =>
      inCluster(server, ['rollback', name, String(revision), `--namespace=${namespace}`, '--no-hooks', ...APPLY]),
    uninstall: (server, { namespace, name }) =>
      inCluster(server, ['uninstall', name, `--namespace=${namespace}`, '--ignore-not-found']),
  };
}

function chartArguments({ release, namespace }: ChartSpec): string[] {
  return [release, './chart', `--namespace=${namespace}`, '--values=values.json'];
}

function inputsOf({ values }: ChartSpec, files: Files): Files {
  const chart = Object.entries(files).map(([path, content]) => [join('chart', path), content]);
  return { ...Object.fromEntries(chart), 'values.json': encode(values) };
}

function encode(value: object): string {
  return Buffer.from(JSON.stringify(value)).toString('base64');
}

function run(program: string, args: readonly string[], home: string, signal: AbortSignal): Promise<string> {
  const env = { HOME: home, KUBECONFIG: join(home, 'kubeconfig'), HELM_REGISTRY_CONFIG: join(home, 'registries.json') };
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd: home, env, maxBuffer: Infinity }, (error, stdout, stderr) =>
      error
        ? reject(new Error(`helm: ${(/^Error: .*/ms.exec(stderr)?.[0] ?? error.message).trim()}`))
        : resolve(stdout),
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
