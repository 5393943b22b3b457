/** What Kubernetes would delete along with a Namespace or a CustomResourceDefinition. */
import { hasStatus } from '../../../shared/clients/kubernetes/call.ts';
import { groupOf, keyOf } from '../../../shared/store/addon-objects.ts';
import type { HeldObject } from '../../../shared/store/table/addons.ts';
import type { Things } from '../inventory-sets.ts';
import { collectionOf, type Discovery, type Resource } from './discovery.ts';
import type { Live } from './live-object.ts';
import type { Rest } from './rest.ts';

interface Page {
  readonly items: readonly Live[];
  readonly metadata: { readonly continue?: string };
}

const UNAVAILABLE = 503;
/** Kubernetes makes these by itself. Endpoints follow their Service, but name no owner. */
const AUTOMATIC = /^(Event\/|Endpoints\/|ServiceAccount\/default$|ConfigMap\/kube-root-ca\.crt$)/;

/** Names one of them, in the cluster or still to be applied. Undefined when there is none. */
export async function aDependentOf(
  live: Live,
  wanted: readonly Things[],
  api: { readonly rest: Rest; readonly discovery: Discovery },
): Promise<string | undefined> {
  const declared = wanted.flatMap(({ releases, objects }) => [...releases, ...objects]);
  if (live.kind === 'Namespace') {
    const inside = declared.find(({ namespace }) => namespace === live.metadata.name);
    return inside ? keyOf(inside) : anObjectIn(live.metadata.name, api.rest, api.discovery);
  }
  const { group, names } = live.spec as { group: string; names: { kind: string } };
  const isOfKind = (object: HeldObject): boolean => object.kind === names.kind && groupOf(object) === group;
  const ofKind = wanted.flatMap(({ objects }) => objects).find(isOfKind);
  if (ofKind) return keyOf(ofKind);
  const resource = await api.discovery.inAnyVersion(group, names.kind);
  return resource && firstIn(api.rest, resource, undefined, () => true);
}

async function anObjectIn(namespace: string, rest: Rest, discovery: Discovery): Promise<string | undefined> {
  const resources: Resource[] = [];
  for (const apiVersion of await discovery.groupVersions()) {
    try {
      resources.push(...(await discovery.resourcesOf(apiVersion)).filter(({ namespaced }) => namespaced));
    } catch (error) {
      if (hasStatus(error, UNAVAILABLE)) return `what ${apiVersion} may have there, which could not be listed`;
      throw error;
    }
  }
  // An object with an owner in the namespace shares that one's fate.
  const kinds = new Set(resources.map(({ kind }) => kind));
  for (const resource of resources.filter(({ verbs }) => verbs.includes('list') && verbs.includes('delete'))) {
    const isIndependent = ({ metadata: { name, ownerReferences = [] } }: Live): boolean =>
      !AUTOMATIC.test(`${resource.kind}/${name}`) && !ownerReferences.some(({ kind }) => kinds.has(kind));
    const found = await firstIn(rest, resource, namespace, isIndependent);
    if (found) return found;
  }
  return undefined;
}

async function firstIn(
  rest: Rest,
  resource: Resource,
  namespace: string | undefined,
  counts: (live: Live) => boolean,
): Promise<string | undefined> {
  let token = '';
  do {
    const page = await rest<Page>('GET', `${collectionOf(resource, namespace)}?limit=100&continue=${token}`);
    const { metadata } = page.items.find((item) => !item.metadata.deletionTimestamp && counts(item)) ?? {};
    if (metadata) return `${resource.kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`;
    token = encodeURIComponent(page.metadata.continue ?? '');
  } while (token);
  return undefined;
}
