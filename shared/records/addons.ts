/** What the stack declares of each add-on, and what the lane has put in the cluster for it. */
import type { Manifest, ObjectName } from '../clients/kubernetes.ts';
import type { TableReader } from '../clients/table.ts';
import { DAY } from '../clock.ts';
import { contentHash } from '../spec/hash.ts';
import { type ChartSpec, chartsOf, type Spec } from '../spec/spec.ts';
import type { AddonRecord } from './cluster.ts';
import { collection, copiedCollection } from './collection.ts';

export const DEFAULT_NAMESPACE = 'default';

export type AddonContent =
  | {
      readonly chart: ChartSpec;
      /** Strategic merges into the chart's objects, for what its values cannot say. */
      readonly patches?: readonly Manifest[];
    }
  | {
      readonly objects: readonly Manifest[];
      /** Created if it is missing, and no part of the add-on. */
      readonly namespace?: string;
    };

export interface HeldObject extends ObjectName {
  readonly apiVersion: string;
  readonly kind: string;
  /** Of an object that a chart made. */
  readonly release?: ObjectName;
}

/** What must be removed when an add-on is dropped. */
export interface Holdings {
  readonly name: string;
  readonly releases: readonly ObjectName[];
  readonly objects: readonly HeldObject[];
  /** What its releases have rendered. */
  readonly chartObjects?: readonly HeldObject[];
  /** When the add-on was first tried. */
  readonly since?: number;
}

export interface AddonTerms {
  /** One of Muster's own, whose failure holds up no other. */
  readonly isDefault?: boolean;
  /** It waits until every control plane runs this Kubernetes minor. */
  readonly minor?: number;
}

export interface Declaration extends Holdings, AddonTerms {
  /** Of its content. */
  readonly hash: string;
}

/** From when the lane starts a try until the try has recorded its result. */
export interface AddonJob {
  readonly name: string;
  readonly startedAt: number;
  /** When its message was last sent. */
  readonly sentAt: number;
  /** Of a retry, in words. */
  readonly lastFailure?: string;
}

/** To apply an add-on again although it has not changed. */
export interface AddonRequest {
  readonly name: string;
  readonly at: number;
}

export interface KeptObject {
  readonly kind: string;
  readonly name: string;
  /** One of the things that would have been deleted with it. */
  readonly dependent: string;
}

/** What an add-on no longer has, but did not delete. */
export interface Kept {
  readonly name: string;
  readonly at: number;
  readonly objects: readonly KeptObject[];
}

export const KEPT_SHOWN_FOR = 7 * DAY;

export const jobs = collection<AddonJob>('addon-job', 1);
export const requests = collection<AddonRequest>('addon-request', 1);
export const kept = collection<Kept>('addon-kept', 1);
export const declarations = copiedCollection<Declaration>('addon-declaration', 1);
/** Apart from the declarations, so that only a pass that applies one has to read it. */
export const contents = copiedCollection<{ readonly packed: string }>('addon-content', 1);
/** Written before anything is applied, so it may name more than the cluster has, but never less. */
export const holdings = collection<Holdings>('addon-holdings', 1);

export function holdingsOf(name: string, content: AddonContent): Holdings {
  if ('objects' in content) return { name, releases: [], objects: content.objects.map(heldAs) };
  return { name, releases: [{ namespace: content.chart.namespace, name: content.chart.release }], objects: [] };
}

export function heldAs({ apiVersion, kind, metadata }: Manifest): HeldObject {
  return { apiVersion, kind, namespace: metadata.namespace ?? DEFAULT_NAMESPACE, name: metadata.name };
}

export function groupOf({ apiVersion }: HeldObject): string {
  return apiVersion.includes('/') ? apiVersion.replace(/\/.*/, '') : '';
}

/** Whether deleting it deletes other objects, whoever made them. */
export function isCascading(object: HeldObject): boolean {
  return ['/Namespace', 'apiextensions.k8s.io/CustomResourceDefinition'].includes(`${groupOf(object)}/${object.kind}`);
}

/** The same for an object in any version of its group. */
export function keyOf(thing: ObjectName | HeldObject): string {
  const kind = 'kind' in thing ? [thing.kind, groupOf(thing)].filter(Boolean).join('.') : 'release';
  return `${kind} ${thing.namespace}/${thing.name}`;
}

export function isApplied(record: AddonRecord | undefined, hash: string | undefined, epoch?: number): boolean {
  // A failed upgrade may have changed part of it, so going back to what was applied is work too.
  return hash !== undefined && record?.applied === hash && record.epoch === epoch && !record.failure;
}

export function unmetRequest(record: AddonRecord, all: readonly AddonRequest[]): AddonRequest | undefined {
  return all.find(({ name, at }) => name === record.release && at !== record.requestedAt);
}

export interface DeclaredAddons {
  readonly declarations: readonly Declaration[];
  readonly holdings: readonly Holdings[];
  readonly jobs: readonly AddonJob[];
  readonly requests: readonly AddonRequest[];
}

export async function readDeclaredAddons(table: TableReader, names?: readonly string[]): Promise<DeclaredAddons> {
  const [declared, held, running, requested] = await Promise.all([
    declarations.list(table, names),
    holdings.list(table),
    jobs.list(table),
    requests.list(table),
  ]);
  return { declarations: declared, holdings: held, jobs: running, requests: requested };
}

/** What the addons lane has still to do, in words. */
export function pendingAddons(
  spec: Spec,
  records: readonly AddonRecord[],
  epoch: number | undefined,
  declared: DeclaredAddons,
): string[] {
  const { addons: names = [] } = spec;
  const wanted = [
    ...chartsOf(spec).map((chart) => ({ name: chart.release, hash: contentHash(chart) })),
    ...names.map((name) => ({ name, hash: declared.declarations.find((each) => each.name === name)?.hash })),
  ];
  const recordOf = (name: string): AddonRecord => records.find(({ release }) => release === name) ?? { release: name };
  return [
    ...wanted.flatMap(({ name, hash }) =>
      isApplied(recordOf(name), hash, epoch) && !unmetRequest(recordOf(name), declared.requests)
        ? []
        : `add-on ${name} is not applied yet`,
    ),
    ...declared.holdings.flatMap(({ name }) => (names.includes(name) ? [] : `add-on ${name} is not removed yet`)),
  ];
}
