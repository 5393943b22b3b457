/** containerd's files. Version 2 of its configuration is the one that both 1.7 and 2 read. */

import type { Document, Files } from '../../core/documents.ts';
import { isMapping, merge } from '../../core/documents.ts';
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

/** A JSON string is a TOML string too. TOML has no null, so that leaves a key out. */
function toml(table: Document, path: readonly string[] = []): string {
  const entries = setEntries(table);
  const values = entries.filter(([, value]) => !isMapping(value)).map((entry) => `${assignment(entry)}\n`);
  const tables = entries.map(([key, value]) => (isMapping(value) ? toml(value, [...path, key]) : ''));
  const hasHeader = path.length > 0 && (values.length > 0 || entries.length === 0);
  return [hasHeader ? `[${path.map(tomlKey).join('.')}]\n` : '', ...values, ...tables].join('');
}

function setEntries(table: Document): [string, unknown][] {
  return Object.entries(table).filter(([, value]) => value !== null && value !== undefined);
}

function assignment([key, value]: [string, unknown]): string {
  return `${tomlKey(key)} = ${inline(value)}`;
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  return isMapping(value) ? `{ ${setEntries(value).map(assignment).join(', ')} }` : JSON.stringify(value);
}

function tomlKey(key: string): string {
  return /^[\w-]+$/.test(key) ? key : JSON.stringify(key);
}
