/** Applies and deletes objects of any kind: those of a manifest, and those of a chart that Helm would mishandle. */
import { hasStatus, ifFound, ignoreGone } from '../../../shared/clients/kubernetes/call.ts';
import type { Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { type Clock, SECOND, sleep } from '../../../shared/core/clock.ts';
import { apiGroupOf, isCascading, objectKey, referenceTo } from '../../../shared/store/addon-objects.ts';
import type { InventoryObject, KeptObject } from '../../../shared/store/table/addons.ts';
import { RESOURCE_POLICY } from '../helm/revisions.ts';
import type { ObjectSet } from '../inventory-sets.ts';
import { applyObject, CREATED } from './apply-object.ts';
import { findDependent } from './dependents.ts';
import { type Api, type ApiResource, type Discovery, discoveryOf, objectPath } from './discovery.ts';
import type { Live } from './live-object.ts';
import { reclaimFields } from './managed-fields.ts';
import { MERGE_PATCH, type Rest } from './rest.ts';

export interface ObjectClient {
  /** The namespaces are created first if they are missing. */
  apply(server: string, objects: readonly Manifest[], namespaces?: readonly string[]): Promise<void>;
  /**
   * Deletes, in reverse order, the objects that the add-on created and that are not in `wanted`. Returns the
   * Namespaces and CRDs that it kept because they have dependents.
   */
  remove(server: string, objects: readonly InventoryObject[], wanted: readonly ObjectSet[]): Promise<KeptObject[]>;
  missing(server: string, objects: readonly InventoryObject[]): Promise<InventoryObject[]>;
  /** Keeps Helm from deleting a Namespace or a CRD, and has it remove the fields that the chart no longer sets. */
  prepareUpgrade(server: string, objects: readonly InventoryObject[]): Promise<void>;
  /** Of a Job or a Pod. Undefined when there is none. */
  hookState(server: string, hook: InventoryObject): Promise<'running' | 'succeeded' | 'failed' | undefined>;
  deleteHook(server: string, hook: InventoryObject): Promise<void>;
}

interface Found {
  readonly resource: ApiResource;
  readonly path: string;
  readonly live: Live;
}

const CONFLICT = 409;
const DEFINITION = 'CustomResourceDefinition';
const TIME_TO_ESTABLISH = 10 * SECOND;
/** For all objects together. It is shorter than the time for which a removal may block the next add-on. */
const TIME_TO_FINALIZE = 90 * SECOND;
/** The kinds that have fields which the API server copies or fills in. */
const RECLAIMED = /^(Secret|Deployment|StatefulSet|DaemonSet|CronJob)$/;

export function connectObjects(connect: (server: string) => Rest, clock: Clock): ObjectClient {
  function apiAt(server: string): Api {
    const rest = connect(server);
    return { rest, discovery: discoveryOf(rest) };
  }

  return {
    async apply(server, objects, namespaces = []) {
      const { rest, discovery } = apiAt(server);
      const isNeededFirst = (object: Manifest): boolean => isCascading(referenceTo(object));
      const timeout = objects.some(({ kind }) => kind === DEFINITION) ? TIME_TO_ESTABLISH : 0;
      for (const namespace of namespaces) await ensureNamespace(rest, namespace);
      for (const object of [...objects.filter(isNeededFirst), ...objects.filter((each) => !isNeededFirst(each))]) {
        await withObjectInError(referenceTo(object), async () =>
          applyObject(rest, await awaitKind(discovery, object, clock, clock.now() + timeout), object),
        );
      }
    },

    async remove(server, objects, wanted) {
      const api = apiAt(server);
      const kept: KeptObject[] = [];
      const deadline = clock.now() + TIME_TO_FINALIZE;
      // A cluster-scoped object is the same object whatever namespace its manifest gives.
      const anywhere = (object: InventoryObject): string => objectKey({ ...object, namespace: '' });
      const wantedAnywhere = new Set(wanted.flatMap((each) => each.objects.map(anywhere)));
      const rank = (object: InventoryObject): number =>
        isCascading(object) ? (object.kind === DEFINITION ? 1 : 2) : 0;
      const inOrder = objects.toReversed().toSorted((a, b) => rank(a) - rank(b));
      await forEachLiveObject(api, inOrder, async (object, found) => {
        if (!found.resource.namespaced && wantedAnywhere.has(anywhere(object))) return;
        if (!(await mayDelete(api.rest, object, found))) return;
        const dependent = isCascading(object) && (await findDependent(found.live, wanted, api));
        if (dependent) return void kept.push({ kind: object.kind, name: object.name, dependent });
        await deleteFound(api.rest, found);
        await awaitFinalizers(api.rest, found, clock, deadline);
      });
      return kept;
    },

    async missing(server, objects) {
      const present = new Set<InventoryObject>();
      await forEachLiveObject(apiAt(server), objects, async (object) => void present.add(object));
      return objects.filter((object) => !present.has(object));
    },

    async prepareUpgrade(server, objects) {
      const api = apiAt(server);
      const concerned = objects.filter((object) => isCascading(object) || RECLAIMED.test(object.kind));
      await forEachLiveObject(api, concerned, async (object, found) => {
        if (isCascading(object)) return void (await setPolicy(api.rest, found, 'keep'));
        const managedFields = reclaimFields(found.live, 'helm');
        if (managedFields) await api.rest('PATCH', found.path, { metadata: { managedFields } }, MERGE_PATCH);
      });
    },

    async hookState(server, hook) {
      const { live } = (await findLiveObject(apiAt(server), hook)) ?? {};
      if (!live) return undefined;
      const { phase, conditions = [] } = live.status ?? {};
      const states = [phase, ...conditions.filter(({ status }) => status === 'True').map(({ type }) => type)];
      if (states.includes('Succeeded') || states.includes('Complete')) return 'succeeded';
      return states.includes('Failed') ? 'failed' : 'running';
    },

    deleteHook(server, hook) {
      const api = apiAt(server);
      return forEachLiveObject(api, [hook], (_hook, found) => deleteFound(api.rest, found));
    },
  };
}

async function ensureNamespace(rest: Rest, name: string): Promise<void> {
  try {
    await rest('POST', '/api/v1/namespaces', { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  } catch (error) {
    if (!hasStatus(error, CONFLICT)) throw error;
  }
}

/** A kind is served a moment after its definition is applied. */
async function awaitKind(discovery: Discovery, object: Manifest, clock: Clock, deadline: number): Promise<ApiResource> {
  for (;;) {
    const resource = await discovery.find(object.apiVersion, object.kind);
    if (resource) return resource;
    const remedy = 'check both, or add its definition earlier';
    if (clock.now() >= deadline) throw new Error(`the cluster has no such kind in ${object.apiVersion}: ${remedy}`);
    await sleep(clock, SECOND / 5);
  }
}

async function findLiveObject({ rest, discovery }: Api, object: InventoryObject): Promise<Found | undefined> {
  const resource =
    (await discovery.find(object.apiVersion, object.kind)) ??
    (await discovery.inAnyVersion(apiGroupOf(object), object.kind));
  if (!resource) return undefined;
  const path = objectPath(resource, object);
  const live = await ifFound(rest<Live>('GET', path));
  return live && { resource, path, live };
}

async function forEachLiveObject(
  api: Api,
  objects: readonly InventoryObject[],
  use: (object: InventoryObject, found: Found) => Promise<void>,
): Promise<void> {
  for (const object of objects) {
    await withObjectInError(object, async () => {
      const found = await findLiveObject(api, object);
      if (found) await use(object, found);
    });
  }
}

/** A chart's object may be deleted if its release still owns it, and neither the chart nor a person asks to keep it. */
async function mayDelete(rest: Rest, object: InventoryObject, found: Found): Promise<boolean> {
  const { annotations = {}, deletionTimestamp } = found.live.metadata;
  if (deletionTimestamp) return false;
  if (!object.release) return CREATED in annotations;
  const owner = [annotations['meta.helm.sh/release-namespace'], annotations['meta.helm.sh/release-name']];
  if (owner.join('/') !== `${object.release.namespace}/${object.release.name}`) return false;
  const { metadata } = isCascading(object) ? await setPolicy(rest, found, undefined) : found.live;
  return metadata.annotations?.[RESOURCE_POLICY] !== 'keep';
}

/** Uses a separate field manager, so that removing this policy leaves one that somebody else has set. */
function setPolicy(rest: Rest, { resource, path, live }: Found, policy: 'keep' | undefined): Promise<Live> {
  const { name, uid } = live.metadata;
  const metadata = { name, uid, annotations: policy && { [RESOURCE_POLICY]: policy } };
  const { apiVersion, kind } = resource;
  return rest('PATCH', `${path}?fieldManager=muster-keep&force=true`, { apiVersion, kind, metadata });
}

function deleteFound(rest: Rest, { path, live }: Found): Promise<void> {
  // A Job's default policy would leave its pods behind.
  const options = { preconditions: { uid: live.metadata.uid }, propagationPolicy: 'Background' };
  return ignoreGone(rest('DELETE', path, options));
}

/** The finalizers' controller may be deleted next. A PVC is skipped: its finalizer waits for pods, which go later. */
async function awaitFinalizers(rest: Rest, { path, live }: Found, clock: Clock, deadline: number): Promise<void> {
  if (!live.metadata.finalizers?.length || live.kind === 'PersistentVolumeClaim') return;
  while (clock.now() < deadline && (await ifFound(rest('GET', path)))) await sleep(clock, SECOND);
}

async function withObjectInError({ kind, name }: InventoryObject, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (cause) {
    throw new Error(`${kind} ${name}`, { cause });
  }
}
