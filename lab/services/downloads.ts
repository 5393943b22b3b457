/** What the lab offers in place of the internet: its chart repository, and mirrors of the nodes' programs. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { MachineImage } from '../machines/image-layout.ts';

export interface Downloads {
  readonly charts: string;
  /** Folders of programs, by Kubernetes version. */
  readonly releases: Map<string, string>;
  /** What the registry and the mirror of etcd serve from. */
  readonly images: Map<string, MachineImage>;
}

/** Stands in for the ECR credential provider, which conda-forge lacks. It knows no password, as the lab has no ECR. */
const ECR_PROVIDER = `#!/bin/sh
echo '{"apiVersion":"credentialprovider.kubelet.k8s.io/v1","kind":"CredentialProviderResponse","cacheKeyType":"Registry"}'
`;

export async function download({ charts, releases, images }: Downloads, path: string): Promise<Buffer | undefined> {
  const chart = /^\/charts\/(\w[\w.-]*)$/.exec(path)?.[1];
  if (chart) return existsSync(join(charts, chart)) ? readFile(join(charts, chart)) : undefined;

  const [, version, file] = /^\/etcd\/v([\d.]+)\/(SHA256SUMS|etcd-v\1-linux-amd64\.tar\.gz)$/.exec(path) ?? [];
  const etcd = [...images.values()].find((image) => image.etcd?.version === version)?.etcd;
  if (etcd && file) return readFile(join(etcd.folder, file));

  const bytes = await program(releases, path.replace(/\.sha256$/, ''));
  return bytes && path.endsWith('.sha256') ? Buffer.from(createHash('sha256').update(bytes).digest('hex')) : bytes;
}

async function program(releases: Downloads['releases'], path: string): Promise<Buffer | undefined> {
  if (/^\/ecr\/v[\d.]+\/linux\/amd64\/ecr-credential-provider-linux-amd64$/.test(path))
    return Buffer.from(ECR_PROVIDER);
  const [, version = '', name = ''] = /^\/release\/v([\d.]+)\/bin\/linux\/amd64\/(kubeadm|kubelet)$/.exec(path) ?? [];
  const folder = releases.get(version);
  return folder ? readFile(join(folder, name)) : undefined;
}
