/** A large cluster's pods: Deployments of a hundred, each in its own namespace and under the strictest budget. */
import { isServing } from '../e2e/support/readiness.ts';
import { watch } from '../e2e/support/watch.ts';

export const MAX_UNAVAILABLE = 1;
const REPLICAS = 100;
const labels = { app: 'bench' };

export function tenants(pods) {
  return Array.from({ length: Math.ceil(pods / REPLICAS) }, (_, index) =>
    tenant(`tenant-${index}`, Math.min(REPLICAS, pods - index * REPLICAS)),
  ).flat();
}

function tenant(namespace, replicas) {
  const metadata = { name: 'bench', namespace };
  const selector = { matchLabels: labels };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'idle', image: 'lab.local/busybox:1' }] } };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas, selector, template } },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      spec: { selector, maxUnavailable: MAX_UNAVAILABLE },
    },
  ];
}

/** Counts the pods that serve, and how far any one tenant falls short of what it had at `expectAllToServe`. */
export async function watchTenants(lab) {
  const serving = new Map();
  let expected = new Map();
  let mostUnavailable = 0;
  const stop = await watch(lab, '/api/v1/pods', (type, pod) => {
    if (pod.metadata.labels?.app !== labels.app) return;
    const { namespace, uid } = pod.metadata;
    const pods = serving.get(namespace) ?? new Set();
    if (type !== 'DELETED' && isServing(pod)) pods.add(uid);
    else pods.delete(uid);
    serving.set(namespace, pods);
    mostUnavailable = Math.max(mostUnavailable, (expected.get(namespace) ?? 0) - pods.size);
  });
  return {
    stop,
    serving: () => serving.values().reduce((sum, pods) => sum + pods.size, 0),
    expectAllToServe() {
      expected = new Map(serving.entries().map(([namespace, pods]) => [namespace, pods.size]));
    },
    mostUnavailable: () => mostUnavailable,
  };
}
