/** The release binaries of Kubernetes and etcd, for a version that conda-forge and Debian do not have. */
import { createHash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { contentHash } from '../../shared/core/documents.ts';
import { describeError } from '../../shared/core/errors.ts';
import { ensureCached, type Progress } from './cache.ts';
import { run } from './run.ts';

const PROGRAMS = [
  'kubeadm',
  'kubelet',
  'kubectl',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-proxy',
];

export interface Release {
  readonly version: string;
  readonly mirror: string;
}

/** The folder that holds the programs. */
export function ensureKubernetesRelease({ version, mirror }: Release, progress: Progress): Promise<string> {
  const source = {
    url: urlOf(mirror, `release/v${version}/bin/linux/amd64`),
    settings: 'kubernetesVersion and artifactMirror',
  };
  return ensureDownloaded(`kubernetes-${version}`, source, progress, async (folder) => {
    for (const name of PROGRAMS) {
      const sums = await download(source, `${name}.sha256`);
      await writeFile(join(folder, name), await verified(source, name, sums.toString()), { mode: 0o755 });
    }
  });
}

/** The folder that holds the programs, beside the two files that a node downloads. */
export function ensureEtcdRelease({ version, mirror }: Release, progress: Progress): Promise<string> {
  const source = { url: urlOf(mirror, `v${version}`), settings: 'etcdVersion and etcdMirror' };
  const archive = `etcd-v${version}-linux-amd64.tar.gz`;
  return ensureDownloaded(`etcd-${version}`, source, progress, async (folder) => {
    const sums = (await download(source, 'SHA256SUMS')).toString();
    const line = sums.split('\n').find((each) => each.endsWith(archive)) ?? '';
    await writeFile(join(folder, 'SHA256SUMS'), sums);
    await writeFile(join(folder, archive), await verified(source, archive, line));
    await run('tar', ['--extract', '--file', archive, '--strip-components=1', '--no-same-owner'], { cwd: folder });
  });
}

interface Source {
  readonly url: string;
  /** The settings that the address comes from, for error messages. */
  readonly settings: string;
}

function urlOf(mirror: string, path: string): string {
  return `${mirror.replace(/\/+$/, '')}/${path}`;
}

/** Each mirror has a folder of its own, since two may serve different builds. */
function ensureDownloaded(
  name: string,
  { url }: Source,
  progress: Progress,
  fill: (folder: string) => Promise<void>,
): Promise<string> {
  return ensureCached(join('tools', `${name}-${contentHash(url)}`), progress, async (folder) => {
    progress(`Downloading ${name}, of which the lab has no package, from ${url}`);
    await mkdir(folder);
    await fill(folder);
  });
}

async function verified(source: Source, name: string, checksumLine: string): Promise<Buffer> {
  const content = await download(source, name);
  if (createHash('sha256').update(content).digest('hex') === checksumLine.split(/\s/)[0]) return content;
  throw new Error(`${source.url}/${name} does not match its checksum: repair the mirror, or name another`);
}

async function download({ url, settings }: Source, name: string): Promise<Buffer> {
  try {
    const response = await fetch(`${url}/${name}`);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const reason = describeError((error as Error).cause ?? error);
    throw new Error(`${url}/${name} could not be downloaded (${reason}): check ${settings}`, { cause: error });
  }
}
