/** The calls for pods and their budgets, Deployments, endpoints and volumes. */
import * as k8s from '@kubernetes/client-node';
import { SECOND } from '../../core/clock.ts';
import { allItems, type Call, hasStatus, ifFound, ignoreGone } from './call.ts';
import { toBudget, toDeployment, toPod, toReadyEndpoints, toVolumeName } from './convert.ts';
import type { Kubernetes, ObjectName } from './types.ts';

/** Above this many, one list of everything is cheaper than a request each. */
const MAX_SINGLE_READS = 10;
const STRATEGIC_PATCH = k8s.setHeaderOptions('Content-Type', k8s.PatchStrategy.StrategicMergePatch);
/** These come from a budget, overlapping budgets or a webhook. A gateway's error says nothing about the pod. */
const REFUSAL_STATUSES = [400, 403, 422, 429, 500];

type WorkloadCalls = Pick<
  Kubernetes,
  'podsOn' | 'podsIn' | 'patchPod' | 'evict' | 'deletePod' | 'budgets' | 'deployments' | 'readyEndpoints' | 'volumesOf'
>;

export function workloadCalls(call: Call): WorkloadCalls {
  const core = <T>(use: (api: k8s.CoreV1Api) => Promise<T>): Promise<T> => call(k8s.CoreV1Api, use);
  const apps = <T>(use: (api: k8s.AppsV1Api) => Promise<T>): Promise<T> => call(k8s.AppsV1Api, use);

  async function volumeOf(claim: ObjectName): Promise<string | undefined> {
    const name = (await ifFound(core((api) => api.readNamespacedPersistentVolumeClaim(claim))))?.spec?.volumeName;
    const volume = name ? await ifFound(core((api) => api.readPersistentVolume({ name }))) : undefined;
    return volume && toVolumeName(volume);
  }

  return {
    async podsOn(names) {
      if (names.length > MAX_SINGLE_READS) {
        const wanted = new Set(names);
        return allItems(
          (page) => core((api) => api.listPodForAllNamespaces(page)),
          (pod) => (wanted.has(pod.spec?.nodeName ?? '') ? toPod(pod) : []),
        );
      }
      const lists = names.map((name) =>
        core((api) => api.listPodForAllNamespaces({ fieldSelector: `spec.nodeName=${name}` })),
      );
      return (await Promise.all(lists)).flatMap(({ items }) => items.map(toPod));
    },
    podsIn: (namespace) => allItems((page) => core((api) => api.listNamespacedPod({ namespace, ...page })), toPod),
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

    budgets: () =>
      allItems((page) => call(k8s.PolicyV1Api, (api) => api.listPodDisruptionBudgetForAllNamespaces(page)), toBudget),
    async deployments(names) {
      if (names.length > MAX_SINGLE_READS) {
        const wanted = new Set(names.map(({ namespace, name }) => `${namespace}/${name}`));
        const all = await allItems((page) => apps((api) => api.listDeploymentForAllNamespaces(page)), toDeployment);
        return all.filter(({ namespace, name }) => wanted.has(`${namespace}/${name}`));
      }
      const found = await Promise.all(names.map((name) => ifFound(apps((api) => api.readNamespacedDeployment(name)))));
      return found.filter((each) => each !== undefined).map(toDeployment);
    },
    readyEndpoints: (namespace) =>
      allItems(
        (page) => call(k8s.DiscoveryV1Api, (api) => api.listNamespacedEndpointSlice({ namespace, ...page })),
        toReadyEndpoints,
      ),
    volumesOf: async (claims) => (await Promise.all(claims.map(volumeOf))).filter((name) => name !== undefined),
  };
}
