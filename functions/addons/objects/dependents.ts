/** What Kubernetes would delete along with a Namespace or a CustomResourceDefinition. */
import { hasStatus, ifFound } from '../../../shared/clients/kubernetes/call.ts';
import { apiGroupOf, objectKey } from '../../../shared/store/addon-objects.ts';
import type { InventoryObject } from '../../../shared/store/table/addons.ts';
import type { ObjectSet } from '../inventory-sets.ts';
import { type Api, type ApiResource, collectionPath } from './discovery.ts';
import type { Live } from './live-object.ts';
import type { Rest } from './rest.ts';

interface Page {
  readonly items: readonly Live[];
  readonly metadata: { readonly continue?: string };
}

const UNAVAILABLE = 503;
/** Kubernetes makes these by itself. Endpoints follow their Service, but name no owner. */
const AUTOMATIC = /^(Event\/|Endpoints\/|ServiceAccount\/default$|ConfigMap\/kube-root-ca\.crt$)/;

/** Names one dependent, in the cluster or still to be applied. Undefined when there is none. */
export async function findDependent(live: Live, wanted: readonly ObjectSet[], api: Api): Promise<string | undefined> {
  const declared = wanted.flatMap(({ releases, objects }) => [...releases, ...objects]);
  if (live.kind === 'Namespace') {
    const inside = declared.find(({ namespace }) => namespace === live.metadata.name);
    return inside ? objectKey(inside) : findObjectInNamespace(live.metadata.name, api);
  }
  const { group, names } = live.spec as { group: string; names: { kind: string } };
  const isOfKind = (object: InventoryObject): boolean => object.kind === names.kind && apiGroupOf(object) === group;
  const ofKind = wanted.flatMap(({ objects }) => objects).find(isOfKind);
  if (ofKind) return objectKey(ofKind);
  const resource = await api.discovery.inAnyVersion(group, names.kind);
  return resource && findFirstObject(api.rest, resource, undefined, () => true);
}

async function findObjectInNamespace(namespace: string, { rest, discovery }: Api): Promise<string | undefined> {
  const resources: ApiResource[] = [];
  for (const apiVersion of await discovery.groupVersions()) {
    try {
      resources.push(...(await discovery.resourcesOf(apiVersion)).filter(({ namespaced }) => namespaced));
    } catch (error) {
      if (hasStatus(error, UNAVAILABLE)) return `what ${apiVersion} may have there, which could not be listed`;
      throw error;
    }
  }
  // An object whose owner is in the namespace is skipped, since the owner decides.
  const kinds = new Set(resources.map(({ kind }) => kind));
  for (const resource of resources.filter(({ verbs }) => verbs.includes('list') && verbs.includes('delete'))) {
    const isIndependent = ({ metadata: { name, ownerReferences = [] } }: Live): boolean =>
      !AUTOMATIC.test(`${resource.kind}/${name}`) && !ownerReferences.some(({ kind }) => kinds.has(kind));
    const found = await findFirstObject(rest, resource, namespace, isIndependent);
    if (found) return found;
  }
  return undefined;
}

async function findFirstObject(
  rest: Rest,
  resource: ApiResource,
  namespace: string | undefined,
  counts: (live: Live) => boolean,
): Promise<string | undefined> {
  let token = '';
  do {
    // Discovery still lists a kind for a moment after its definition has been deleted.
    const page = await ifFound(rest<Page>('GET', `${collectionPath(resource, namespace)}?limit=100&continue=${token}`));
    const { metadata } = page?.items.find((item) => !item.metadata.deletionTimestamp && counts(item)) ?? {};
    if (metadata) return `${resource.kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`;
    token = encodeURIComponent(page?.metadata.continue ?? '');
  } while (token);
  return undefined;
}
