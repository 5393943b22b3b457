/**
 * Server-side apply removes a field that has left the manifest only if the applier alone owns it. These functions
 * give it the fields that it would otherwise leave behind.
 */
import { contentHash, type Document, isMapping, merge } from '../../../shared/core/documents.ts';
import type { FieldSet, Live, ManagedFields } from './live-object.ts';

/** Defaults that are invalid with any other type of strategy. If they are still needed, they are filled in again. */
const ROLLING = { 'f:rollingUpdate': { 'f:maxSurge': {}, 'f:maxUnavailable': {}, 'f:partition': {} } };
const DEFAULTED_FIELDS: Readonly<Record<string, FieldSet>> = {
  Deployment: { 'f:spec': { 'f:strategy': ROLLING } },
  StatefulSet: { 'f:spec': { 'f:updateStrategy': ROLLING } },
};

export function applyEntryOf(manager: string, { metadata: { managedFields = [] } }: Live): ManagedFields | undefined {
  return managedFields.find((each) => each.manager === manager && each.operation === 'Apply');
}

/**
 * Returns `managedFields` that make the manager's next apply remove what it no longer sets, even if kubectl has edited
 * that since. `applied` is what it set last time. Undefined when no change is needed.
 */
export function reclaimFields(live: Live, manager: string, applied: FieldSet = {}): ManagedFields[] | undefined {
  const own = applyEntryOf(manager, live);
  if (!own) return undefined;
  const { managedFields = [] } = live.metadata;
  const set = withCopies(union(own.fieldsV1, applied), live.kind);
  const entries = managedFields.map((each) => {
    if (each === own) return { ...each, fieldsV1: union(set, DEFAULTED_FIELDS[live.kind] ?? {}) };
    const isByHand = each.manager.startsWith('kubectl') && !each.subresource;
    return isByHand ? { ...each, fieldsV1: difference(each.fieldsV1, set) } : each;
  });
  return contentHash(entries) === contentHash(managedFields) ? undefined : entries;
}

/** The fields that applying the object gives its manager, if each of its lists and none of its mappings is atomic. */
export function likelyFields({
  apiVersion: _version,
  kind: _kind,
  status: _status,
  metadata,
  ...rest
}: Document): FieldSet {
  const fieldsOf = (value: unknown): FieldSet =>
    Object.fromEntries(
      Object.entries(isMapping(value) ? value : {}).flatMap(([key, inner]) =>
        inner === undefined ? [] : [[`f:${key}`, fieldsOf(inner)]],
      ),
    );
  const { labels, annotations } = metadata as Document;
  return fieldsOf({ ...rest, metadata: { labels, annotations } });
}

/** The API server copies these fields to others, which nobody owns. */
function withCopies(set: FieldSet, kind?: string): FieldSet {
  const copied: Record<string, FieldSet> = {};
  if (kind === 'Secret' && set['f:stringData']) copied['f:data'] = set['f:stringData'];
  if (set['f:serviceAccountName']) copied['f:serviceAccount'] = {};
  return union(Object.fromEntries(Object.entries(set).map(([step, inner]) => [step, withCopies(inner)])), copied);
}

function union(one: FieldSet, other: FieldSet): FieldSet {
  return merge(one, other) as FieldSet;
}

function difference(set: FieldSet, taken: FieldSet): FieldSet {
  const left = Object.entries(set).flatMap(([step, inner]) => {
    const rest = taken[step] ? difference(inner, taken[step]) : inner;
    return taken[step] && isEmpty(rest) ? [] : [[step, rest]];
  });
  return Object.fromEntries(left);
}

/**
 * A merge patch that removes the applied fields of each mapping that the manifest has emptied. An apply would turn such
 * a mapping into null, which a custom resource's schema refuses.
 */
export function removalPatch(manifest: Document, applied: FieldSet): Document {
  const patches = Object.entries(manifest).flatMap(([key, value]) => {
    const owned = applied[`f:${key}`];
    if (!owned || !isMapping(value)) return [];
    const names = Object.keys(owned).flatMap((step) => (step.startsWith('f:') ? step.slice(2) : []));
    const patch = isEmpty(value) ? Object.fromEntries(names.map((name) => [name, null])) : removalPatch(value, owned);
    return isEmpty(patch) ? [] : [[key, patch]];
  });
  return Object.fromEntries(patches);
}

export function isEmpty(mapping: object): boolean {
  return Object.keys(mapping).length === 0;
}
