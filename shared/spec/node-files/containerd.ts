/** containerd's files. Version 2 of its configuration is the one that both 1.7 and 2 read. */

import { stringify } from 'smol-toml';
import { type Document, type Files, merge } from '../../core/documents.ts';
import { CRI_PLUGIN } from '../defaults.ts';
import type { NodeSettings } from '../schema/nodes.ts';

export function containerdFiles(settings: NodeSettings, sandboxImage: string): Files {
  const hosts = Object.entries(settings.registryMirrors ?? {})
    .filter(([, mirrors]) => mirrors.length > 0)
    .map(([registry, mirrors]) => [`containerd/certs.d/${registry}/hosts.toml`, toml(hostsOf(mirrors))]);
  return { 'containerd/config.toml': toml(containerdConfig(settings, sandboxImage)), ...Object.fromEntries(hosts) };
}

export function containerdConfig({ containerd = {}, kubelet }: NodeSettings, sandboxImage?: string): Document {
  const runc = {
    runtime_type: 'io.containerd.runc.v2',
    options: { SystemdCgroup: kubelet?.cgroupDriver !== 'cgroupfs' },
  };
  const cri = {
    sandbox_image: sandboxImage,
    containerd: { runtimes: { runc } },
    registry: { config_path: '/etc/containerd/certs.d' },
  };
  return merge({ version: 2, plugins: { [CRI_PLUGIN]: cri } }, containerd);
}

/** containerd tries them in the order of their tables, and adds `/v2` to an address unless it is told not to. */
function hostsOf(mirrors: readonly string[]): Document {
  const hosts = mirrors.map((mirror) => [
    mirror,
    { capabilities: ['pull', 'resolve'], override_path: /^\w+:\/\/[^/]+\/v2\//.test(mirror) || undefined },
  ]);
  return { host: Object.fromEntries(hosts) };
}

/** TOML has no null, so that leaves out a key or an item of a list. */
function toml(table: Document): string {
  const dropNulls = (_key: string, value: unknown): unknown =>
    Array.isArray(value) ? value.filter((item) => item !== null) : (value ?? undefined);
  return stringify(JSON.parse(JSON.stringify(table, dropNulls)));
}
