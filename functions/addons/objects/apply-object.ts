/** Applies one object, so that it ends as its manifest says, as it would after `kubectl apply`. */
import { ifFound, KubernetesError } from '../../../shared/clients/kubernetes/call.ts';
import type { Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { contentHash, type Document, isMapping, merge } from '../../../shared/core/documents.ts';
import { referenceTo } from '../../../shared/store/addon-objects.ts';
import { pack, unpack } from '../../../shared/store/packed.ts';
import { type ApiResource, objectPath } from './discovery.ts';
import type { FieldSet, Live } from './live-object.ts';
import { applyEntryOf, isEmpty, likelyFields, reclaimFields, removalPatch } from './managed-fields.ts';
import { MERGE_PATCH, type Rest } from './rest.ts';

/** Marks what an add-on created. An object that existed before, such as a Namespace it labels, is never deleted. */
export const CREATED = 'muster/created-by-addon';
/** The fields that were last applied. `managedFields` forgets one as soon as somebody edits it. */
const FIELDS_ANNOTATION = 'muster/applied-fields';
const MANAGER = 'muster-addons';
const APPLY = `?fieldManager=${MANAGER}&force=true&fieldValidation=Strict`;
/** A manifest exported with `kubectl get` has these fields, and an apply would treat them as preconditions. */
const SET_BY_THE_SERVER = { uid: undefined, resourceVersion: undefined, managedFields: undefined };
const REFUSED_ONLY_BY_THE_SERVER = /Invalid value: \\?"null|\.env: duplicate entries/;

export async function applyObject(rest: Rest, resource: ApiResource, object: Manifest): Promise<void> {
  const path = objectPath(resource, referenceTo(object));
  const live = await ifFound(rest<Live>('GET', path));
  if (live?.metadata.deletionTimestamp) throw new Error('an earlier one is still being deleted');
  const { [FIELDS_ANNOTATION]: annotation, [CREATED]: created } = live?.metadata.annotations ?? {};
  const recorded = annotation ? unpack<FieldSet>(annotation) : undefined;
  const managedFields = live && reclaimFields(live, MANAGER, recorded);
  if (managedFields) await rest('PATCH', path, { metadata: { managedFields } }, MERGE_PATCH);

  const namespace = resource.namespaced ? object.metadata.namespace : undefined;
  const annotated = (fields: FieldSet): Document => {
    const annotations = { [CREATED]: live ? created : 'true', [FIELDS_ANNOTATION]: pack(fields) };
    const metadata = merge(withoutCreatedAnnotation(object.metadata), { annotations });
    return { ...object, metadata: { ...metadata, ...SET_BY_THE_SERVER, namespace } };
  };
  // Only the answer says which fields were applied. Where they are as expected, that saves a second write.
  const expected = recorded ?? likelyFields(annotated({}));
  const applied = applyEntryOf(MANAGER, await applyLeniently(rest, path, annotated(expected), live))?.fieldsV1 ?? {};
  if (contentHash(applied) !== contentHash(expected)) await applyLeniently(rest, path, annotated(applied), live);
}

/** A manifest that was exported from a cluster may carry another add-on's `CREATED` annotation. */
function withoutCreatedAnnotation(metadata: Document): Document {
  const { [CREATED]: _created, ...annotations } = isMapping(metadata.annotations) ? metadata.annotations : {};
  return { ...metadata, annotations };
}

/** Tries the manifest as written first, since a null can have a meaning, for example in a custom resource's values. */
async function applyLeniently(rest: Rest, path: string, object: Document, live?: Live): Promise<Live> {
  try {
    return await rest('PATCH', path + APPLY, object);
  } catch (error) {
    if (!(error instanceof KubernetesError && REFUSED_ONLY_BY_THE_SERVER.test(error.message))) throw error;
    const { metadata: _metadata, ...fields } = object;
    const patch = removalPatch(fields, (live && applyEntryOf(MANAGER, live)?.fieldsV1) ?? {});
    if (!isEmpty(patch)) await rest('PATCH', path, patch, MERGE_PATCH);
    return rest('PATCH', path + APPLY, JSON.parse(JSON.stringify(object, normaliseLikeKubectl)));
  }
}

/** Drops nulls, as kubectl does. Of two `env` entries with one name it keeps the later, unless `$(NAME)` is used. */
function normaliseLikeKubectl(key: string, value: unknown): unknown {
  if (key !== 'env' || !Array.isArray(value)) return value ?? undefined;
  const isReferredTo = (name: string): boolean => JSON.stringify(value).includes(`$(${name})`);
  const lastIndexOf = (name: string): number => value.findLastIndex((each) => each?.name === name);
  return value.filter((each, index) => isReferredTo(each?.name) || index === lastIndexOf(each?.name));
}
