import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isOlder } from '../../shared/spec/versions/versions.ts';
import { ensureCached, isCached, type Progress, withLock } from './cache.ts';
import { ensureKubernetesRelease } from './mirror.ts';
import { cacheFolder } from './paths.ts';
import { isOnPath, MICROMAMBA_MISSING } from './prerequisites.ts';
import { run } from './run.ts';

export type { Progress };

interface Tool {
  readonly program: string;
  readonly packages: readonly string[];
}

const TOOLS = {
  node: { program: 'node', packages: ['nodejs=24.16.0'] },
  moto: { program: 'moto_server', packages: ['moto=5.1.22', 'flask=3.1.3', 'flask-cors=6.0.2'] },
  aws: { program: 'aws', packages: ['awscli=2.36.47'] },
  helm: { program: 'helm', packages: ['kubernetes-helm=4.2.0'] },
  shellcheck: { program: 'shellcheck', packages: ['shellcheck=0.11.0'] },
  'cfn-lint': { program: 'cfn-lint', packages: ['cfn-lint=1.47.1'] },
  coredns: { program: 'coredns', packages: ['coredns=1.8.4'] },
  etcd: { program: 'etcd', packages: ['etcd=3.4.16'] },
} as const satisfies Record<string, Tool>;

type ToolName = keyof typeof TOOLS;

/** The path of a program, installed into the cache if it is not there yet. */
export async function ensureTool(name: ToolName, progress: Progress): Promise<string> {
  const { program, packages } = TOOLS[name];
  return join(await ensurePackages(packages, progress), program);
}

export const NEWEST_PACKAGED_KUBERNETES = '1.34.3';

/**
 * The folder that holds kubeadm, kubelet, kubectl and the `kube-*` programs of a version such as `1.34.3`.
 * They come from conda-forge, or from `mirror` when it does not have them.
 */
export async function ensureKubernetes(version: string, progress: Progress, mirror?: string): Promise<string> {
  if (!/^\d+\.\d+\.\d+$/.test(version)) throw new Error(`"${version}" is not a Kubernetes version such as 1.34.3`);
  const packages = ['server', 'node', 'client'].map((part) => `kubernetes-${part}=${version}`);
  if (isCached(cacheName(packages)) || (await isPackaged(version, progress))) return ensurePackages(packages, progress);
  if (mirror) return ensureKubernetesRelease({ version, mirror }, progress);
  throw new Error(
    `the lab has no package of Kubernetes ${version}: use ${NEWEST_PACKAGED_KUBERNETES}, or set artifactMirror`,
  );
}

/** conda-forge skips most patch releases. */
async function isPackaged(version: string, progress: Progress): Promise<boolean> {
  if (version === NEWEST_PACKAGED_KUBERNETES) return true;
  if (isOlder(NEWEST_PACKAGED_KUBERNETES, version)) return false;
  const found = await micromamba(['search', '--json', `kubernetes-server=${version}`], progress);
  return (JSON.parse(found) as { result: { pkgs: unknown[] } }).result.pkgs.length > 0;
}

function cacheName(packages: readonly string[]): string {
  return join('tools', packages.join('_').replaceAll('=', '-'));
}

async function ensurePackages(packages: readonly string[], progress: Progress): Promise<string> {
  const prefix = await ensureCached(cacheName(packages), progress, async (folder) => {
    progress(`Installing ${packages.join(', ').replaceAll('=', ' ')} from conda-forge`);
    await micromamba(['create', '--yes', '--prefix', folder, ...packages], progress);
  });
  return join(prefix, 'bin');
}

async function micromamba(args: readonly string[], progress: Progress): Promise<string> {
  if (!isOnPath('micromamba')) throw new Error(MICROMAMBA_MISSING);
  const root = join(cacheFolder(), 'micromamba');
  const options = ['--root-prefix', root, '--override-channels', '-c', 'conda-forge'];
  // One at a time, since all installations unpack into the same package folder.
  return withLock(root, progress, () => run('micromamba', [...args, ...options], { env: environment(root) }));
}

/** micromamba lists every installation under HOME, so it gets another, but keeps the user's proxy settings. */
function environment(root: string): NodeJS.ProcessEnv {
  const settings = ['.mambarc', '.condarc'].map((name) => join(homedir(), name)).find((file) => existsSync(file));
  return { CONDARC: settings, ...process.env, HOME: root, CONDA_PKGS_DIRS: join(root, 'pkgs') };
}
