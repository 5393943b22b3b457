/** Where the API serves each kind. */
import { ifFound } from '../../../shared/clients/kubernetes/call.ts';
import type { ObjectName } from '../../../shared/clients/kubernetes/types.ts';
import type { Rest } from './rest.ts';

export interface ApiResource {
  readonly apiVersion: string;
  readonly kind: string;
  /** The plural, as in the URL path. */
  readonly name: string;
  readonly namespaced: boolean;
  readonly verbs: readonly string[];
}

interface Group {
  readonly versions: readonly { readonly groupVersion: string }[];
}

/** Undefined only when the API says that it has no such kind. */
export interface Discovery {
  find(apiVersion: string, kind: string): Promise<ApiResource | undefined>;
  /** The version that an object was applied in may have been withdrawn since. */
  inAnyVersion(group: string, kind: string): Promise<ApiResource | undefined>;
  groupVersions(): Promise<string[]>;
  resourcesOf(apiVersion: string): Promise<ApiResource[]>;
}

export interface Api {
  readonly rest: Rest;
  readonly discovery: Discovery;
}

export function discoveryOf(rest: Rest): Discovery {
  const known = new Map<string, ApiResource[]>();

  async function resourcesOf(apiVersion: string): Promise<ApiResource[]> {
    const { resources = [] } = (await ifFound(rest<{ resources?: ApiResource[] }>('GET', rootOf(apiVersion)))) ?? {};
    const whole = resources.filter(({ name }) => !name.includes('/')).map((each) => ({ ...each, apiVersion }));
    known.set(apiVersion, whole);
    return whole;
  }

  async function find(apiVersion: string, kind: string): Promise<ApiResource | undefined> {
    const isIt = (resource: ApiResource): boolean => resource.kind === kind;
    return known.get(apiVersion)?.find(isIt) ?? (await resourcesOf(apiVersion)).find(isIt);
  }

  return {
    find,
    resourcesOf,
    async groupVersions() {
      const { groups } = await rest<{ groups: Group[] }>('GET', '/apis');
      return ['v1', ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
    },
    async inAnyVersion(group, kind) {
      if (!group) return find('v1', kind);
      const served = await ifFound(rest<Group>('GET', `/apis/${group}`));
      for (const { groupVersion } of served?.versions ?? []) {
        const resource = await find(groupVersion, kind);
        if (resource) return resource;
      }
      return undefined;
    },
  };
}

export function objectPath(resource: ApiResource, { namespace, name }: ObjectName): string {
  return `${collectionPath(resource, namespace)}/${encodeURIComponent(name)}`;
}

/** Of all namespaces, unless one is given. */
export function collectionPath({ apiVersion, namespaced, name: plural }: ApiResource, namespace?: string): string {
  const scope = namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${rootOf(apiVersion)}${scope}/${plural}`;
}

function rootOf(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
}
