/** A large cluster's pods: Deployments of a hundred, each in its own namespace and under the strictest budget. */
import { podTemplate } from '../objects.ts';
import { printCpu, timed } from './cpu.ts';

export const MAX_UNAVAILABLE = 1;
const REPLICAS = 100;
const SELECTOR = 'app=bench';
const labels = { app: 'bench' };

/** Returns the watch on their pods, once all of them serve. */
export async function addTenants(lab, count) {
  const pods = watchPods(lab, SELECTOR);
  const names = Array.from({ length: Math.ceil(count / REPLICAS) }, (_, index) => `tenant${index}`);
  const filling = await timed(lab, async () => {
    for (const [index, name] of names.entries()) {
      await addTenant(lab.api, name, Math.min(REPLICAS, count - index * REPLICAS));
      await pods.untilCaughtUp(index * REPLICAS);
    }
    await lab.until('every pod serves', () => pods.serving() === count);
  });
  printCpu(`${count} pods start`, filling);
  return { ...pods, names };
}

async function addTenant(api, name, replicas) {
  const metadata = { name };
  const selector = { matchLabels: labels };
  await api.write('POST', '/api/v1/namespaces', { metadata });
  const budget = { selector, maxUnavailable: MAX_UNAVAILABLE };
  await api.write('POST', `/apis/policy/v1/namespaces/${name}/poddisruptionbudgets`, { metadata, spec: budget });
  const spec = { replicas, selector, template: podTemplate(labels) };
  await api.write('POST', `/apis/apps/v1/namespaces/${name}/deployments`, { metadata, spec });
}

/** A pod's name starts with its tenant's. */
export const tenantOf = (pod) => pod.slice(0, pod.indexOf('-'));

/** Counts the pods that serve, and how far any one tenant falls short of what it had at `expectAllToServe`. */
export function watchPods(lab, selector) {
  const nodeOf = new Map();
  const serving = new Map();
  let expected = new Map();
  let [mostUnavailable, deleted] = [0, 0];
  lab.api.watchRows('/api/v1/pods', selector, (type, { Name, Ready, Status, Node }) => {
    const tenant = tenantOf(Name);
    const pods = serving.get(tenant) ?? new Set();
    const [ready, containers] = Ready.split('/');
    if (type !== 'DELETED' && Status === 'Running' && ready === containers) pods.add(Name);
    else pods.delete(Name);
    serving.set(tenant, pods);
    mostUnavailable = Math.max(mostUnavailable, (expected.get(tenant) ?? 0) - pods.size);
    if (type !== 'DELETED') nodeOf.set(Name, Node);
    else if (nodeOf.delete(Name)) deleted++;
  });
  const count = () => serving.values().reduce((sum, pods) => sum + pods.size, 0);
  return {
    serving: count,
    deleted: () => deleted,
    mostUnavailable: () => mostUnavailable,
    on(nodes) {
      const wanted = new Set(nodes);
      return [...nodeOf.keys().filter((pod) => wanted.has(nodeOf.get(pod)))];
    },
    /** Pods that are made faster than they start would only crowd out the kubelets' leases. */
    untilCaughtUp: (made) => lab.until('the pods start', () => count() >= made - 3 * REPLICAS),
    expectAllToServe() {
      expected = new Map(serving.entries().map(([tenant, pods]) => [tenant, pods.size]));
      mostUnavailable = 0;
    },
  };
}
