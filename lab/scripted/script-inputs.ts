/** Reads what the controller sent, as the node scripts and kubeadm would. */
import { gunzipSync } from 'node:zlib';
import { SECOND } from '../../shared/core/clock.ts';
import type { Files } from '../../shared/core/documents.ts';
import type { CommandEntry } from '../../shared/nodes/commands/entries.ts';
import type { Registration } from './link.ts';

export interface Configuration {
  readonly registration: Registration;
  readonly token?: string;
  readonly certificateKey?: string;
  readonly advertiseAddress?: string;
}

interface KubeadmDocument {
  nodeRegistration: Pick<Registration, 'name' | 'taints'> & { kubeletExtraArgs: { name: string; value: string }[] };
  discovery?: { tlsBootstrapToken: string };
  localAPIEndpoint?: { advertiseAddress: string };
  controlPlane?: { certificateKey: string; localAPIEndpoint: { advertiseAddress: string } };
}

export function entryFor(instanceId: string, orders: string): CommandEntry | undefined {
  const entry = orders.split(',').find((each) => each.startsWith(`${instanceId}:`));
  if (!entry) return undefined;
  const [, attempt, expiresAt, envelope, ...volumeIds] = entry.split(':');
  return { instanceId, attempt: Number(attempt), expiresAt: Number(expiresAt) * SECOND, envelope, volumeIds };
}

export function nodeFilesIn(parameter: string | undefined): Files {
  return parameter ? unpackFiles(Buffer.from(parameter, 'base64')) : {};
}

/** The volumes that `prepare` is told to mount, by path. */
export function mountsIn(files: Files, volumeIds: readonly string[] = []): Map<string, string> {
  const lines = (files.mounts ?? '').split('\n').filter(Boolean);
  return new Map(lines.map((line, index) => [line.split(' ')[1] ?? '', volumeIds[index] ?? '']));
}

export function unpackFiles(packed: ArrayBuffer | Buffer): Files {
  const lines = gunzipSync(packed).toString().split('\n').filter(Boolean);
  const pairs = lines.map((line) => line.split(' '));
  return Object.fromEntries(pairs.map(([path, content = '']) => [path, Buffer.from(content, 'base64').toString()]));
}

/** There is no shell: a command does nothing, and fails if its last words are `false` or `exit N`. */
export function runCommands(files: Files, ...stages: readonly string[]): void {
  for (const stage of stages) {
    for (let index = 0; `commands/${stage}/${index}` in files; index++) {
      const ending = /(?:^|[;\n])\s*(?:false|exit ([1-9]\d*))\s*$/.exec(files[`commands/${stage}/${index}`] ?? '');
      if (ending) throw new Error(`commands.${stage}[${index}] failed with status ${ending[1] ?? 1}`);
    }
  }
}

export function configurationIn(files: Files): Configuration {
  const [first = ''] = (files['kubeadm.yaml'] ?? '').split('\n---\n');
  const { nodeRegistration, discovery, localAPIEndpoint, controlPlane } = JSON.parse(first) as KubeadmDocument;
  const { name, taints, kubeletExtraArgs } = nodeRegistration;
  const argument = (wanted: string): string | undefined => kubeletExtraArgs.find((each) => each.name === wanted)?.value;
  const labels = Object.fromEntries((argument('node-labels')?.split(',') ?? []).map((pair) => pair.split('=')));
  return {
    registration: { name, taints, labels, providerId: argument('provider-id') },
    token: discovery?.tlsBootstrapToken,
    certificateKey: controlPlane?.certificateKey,
    advertiseAddress: (controlPlane?.localAPIEndpoint ?? localAPIEndpoint)?.advertiseAddress,
  };
}
