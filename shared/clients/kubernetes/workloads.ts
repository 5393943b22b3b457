/** The calls for pods and their budgets, Deployments, endpoints and volumes. */
import * as k8s from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { SECOND } from '../../core/clock.ts';
import { fullName } from '../../core/names.ts';
import { type Call, hasStatus, ifFound, ignoreGone } from './call.ts';
import { toBudget, toDeployment, toPod, toReadyEndpoints, toVolumeName } from './convert.ts';
import { type Get, listAll } from './list.ts';
import type { Kubernetes, ObjectName, Pod } from './types.ts';
import { PATHS } from './watch.ts';

/** Above this many Deployments, one list of them all is cheaper than a request each. */
const MAX_SINGLE_READS = 100;
const READS_AT_ONCE = 10;
const STRATEGIC_PATCH = k8s.setHeaderOptions('Content-Type', k8s.PatchStrategy.StrategicMergePatch);
/** These come from a budget, overlapping budgets or a webhook. A gateway's error says nothing about the pod. */
const REFUSAL_STATUSES = [400, 403, 422, 429, 500];

type WorkloadCalls = Pick<
  Kubernetes,
  'podsOn' | 'podsIn' | 'patchPod' | 'evict' | 'deletePod' | 'budgets' | 'deployments' | 'readyEndpoints' | 'volumesOf'
>;

export function workloadCalls(call: Call, get: Get): WorkloadCalls {
  const core = <T>(use: (api: k8s.CoreV1Api) => Promise<T>): Promise<T> => call(k8s.CoreV1Api, use);
  const apps = <T>(use: (api: k8s.AppsV1Api) => Promise<T>): Promise<T> => call(k8s.AppsV1Api, use);

  async function volumeOf(claim: ObjectName): Promise<string | undefined> {
    const name = (await ifFound(core((api) => api.readNamespacedPersistentVolumeClaim(claim))))?.spec?.volumeName;
    const volume = name ? await ifFound(core((api) => api.readPersistentVolume({ name }))) : undefined;
    return volume && toVolumeName(volume);
  }

  /** The API server indexes pods by node, so this costs the same in a cluster of any size. */
  function podsOnNode(name: string): Promise<Pod[]> {
    return listAll(get, PATHS.pods, toPod, { fieldSelector: `spec.nodeName=${name}` });
  }

  return {
    podsOn: async (names) => (await readEach(names, podsOnNode)).flat(),
    podsIn: (namespace) => listAll(get, `/api/v1/namespaces/${namespace}/pods`, toPod),
    async patchPod({ namespace, name, uid }, { labels, annotations, owner }) {
      const ownerReferences = owner && [
        { apiVersion: 'apps/v1', kind: 'Deployment', name: owner.name, uid: owner.uid },
      ];
      const body = { metadata: { uid, labels, annotations, ownerReferences } };
      await core((api) => api.patchNamespacedPod({ namespace, name, body }, STRATEGIC_PATCH));
    },
    async evict({ namespace, name, uid }) {
      const metadata = { namespace, name };
      const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata, deleteOptions: { preconditions: { uid } } };
      try {
        await ignoreGone(core((api) => api.createNamespacedPodEviction({ namespace, name, body })));
        return undefined;
      } catch (error) {
        if (!hasStatus(error, ...REFUSAL_STATUSES)) throw error;
        return { message: error.message, isByBudget: error.message.includes("violate the pod's disruption budget") };
      }
    },
    deletePod({ namespace, name, uid }, gracePeriod) {
      const body = { preconditions: { uid }, gracePeriodSeconds: Math.ceil(gracePeriod / SECOND) };
      return ignoreGone(core((api) => api.deleteNamespacedPod({ namespace, name, body })));
    },

    budgets: () => listAll(get, PATHS.budgets, toBudget),
    async deployments(names) {
      if (names.length > MAX_SINGLE_READS) {
        const wanted = new Set(names.map(fullName));
        const all = await listAll(get, PATHS.deployments, toDeployment);
        return all.filter((each) => wanted.has(fullName(each)));
      }
      const found = await readEach(names, (name) => ifFound(apps((api) => api.readNamespacedDeployment(name))));
      return found.filter((each) => each !== undefined).map(toDeployment);
    },
    readyEndpoints: (namespace) =>
      listAll(get, `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, toReadyEndpoints),
    volumesOf: async (claims) => (await readEach(claims, volumeOf)).filter((name) => name !== undefined),
  };
}

/** Each request takes a connection, and a function may have only 1,024. After a failure, no more are begun. */
function readEach<Key, Result>(keys: readonly Key[], read: (key: Key) => Promise<Result>): Promise<Result[]> {
  const limit = pLimit(READS_AT_ONCE);
  return limit.map(keys, read).finally(limit.clearQueue);
}
