/** The revisions of a Helm release, which Helm keeps in Secrets beside it. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { parse } from 'yaml';
import type { Kubernetes, KubernetesSecret, Manifest, ObjectName } from '../../../shared/clients/kubernetes/types.ts';
import { contentHash, type Document } from '../../../shared/core/documents.ts';
import { withoutLists } from '../../../shared/spec/schema/lists.ts';
import type { ChartSpec } from '../../../shared/spec/spec.ts';
import { referenceTo } from '../../../shared/store/addon-objects.ts';
import type { InventoryObject } from '../../../shared/store/table/addons.ts';

/** On a revision that Muster made: the hash of its chart's source and values. */
export const HASH_LABEL = 'muster/hash';
export const RESOURCE_POLICY = 'helm.sh/resource-policy';
export const DOCUMENT_SEPARATOR = /^---/m;

interface Release extends ObjectName {
  readonly version: number;
  readonly info: { readonly status: string };
  readonly chart: { readonly metadata: { readonly name: string; readonly version: string } };
  readonly config?: Document;
  readonly manifest?: string;
  readonly hooks?: readonly { readonly manifest: string; readonly last_run?: { readonly phase: string } }[];
}

export interface Revision {
  readonly secret: KubernetesSecret;
  readonly release: Release;
}

export function releaseOf({ namespace, release }: ChartSpec): ObjectName {
  return { namespace, name: release };
}

/** Oldest first, from the one that was last deployed: the objects of any of these may be in the cluster. */
export async function readRevisions(api: Kubernetes, { namespace, name }: ObjectName): Promise<Revision[]> {
  const summaries = await api.secretsLabelled(namespace, `owner=helm,name=${name}`);
  const all = summaries.toSorted((a, b) => Number(a.labels.version) - Number(b.labels.version));
  const deployed = all.findLastIndex(({ labels }) => hasBeenDeployed(labels.status));
  const secrets = await Promise.all(all.slice(Math.max(deployed, 0)).map((summary) => api.readSecret(summary)));
  return secrets.flatMap((secret) => (secret ? { secret, release: decode(secret) } : []));
}

export async function writeRevision(api: Kubernetes, { secret, release }: Revision): Promise<void> {
  const data = { release: Buffer.from(gzipSync(JSON.stringify(release)).toString('base64')) };
  await api.writeSecret({ ...secret, labels: { ...secret.labels, status: release.info.status }, data });
}

function decode({ data }: KubernetesSecret): Release {
  return JSON.parse(gunzipSync(Buffer.from(String(data.release), 'base64')).toString());
}

export function hasBeenDeployed(status: string | undefined): boolean {
  return status === 'deployed' || status === 'superseded';
}

/** Helm does not record a chart's repository, and a revision that somebody made by hand inherits its labels. */
export function matchesChart({ secret, release }: Revision, chart: ChartSpec): boolean {
  const { name, version } = release.chart.metadata;
  const parts = (text: string): string => `${text.replace(/^v/, '')}.`;
  return (
    (secret.labels[HASH_LABEL] ?? contentHash(chart)) === contentHash(chart) &&
    name === chart.chart &&
    parts(version).startsWith(parts(chart.version)) &&
    contentHash(release.config ?? {}) === contentHash(chart.values)
  );
}

/** Helm accepts YAML with duplicate keys, so this does too. */
export function parseManifest(manifest = ''): Manifest[] {
  const options = { uniqueKeys: false, maxAliasCount: -1, merge: true, logLevel: 'silent' } as const;
  const documents = manifest.split(DOCUMENT_SEPARATOR).map((text) => parse(text, options));
  return (withoutLists(documents) as (Manifest | null)[]).flatMap((each) => (each?.metadata?.name ? each : []));
}

export function objectsIn(manifest: string | undefined, { namespace, name }: ObjectName): InventoryObject[] {
  return parseManifest(manifest).map((object) => ({
    ...referenceTo(object),
    namespace: object.metadata.namespace || namespace,
    release: { namespace, name },
  }));
}

export function objectsOf(revisions: readonly Revision[]): InventoryObject[] {
  return revisions.flatMap(({ release }) => objectsIn(release.manifest, release));
}
