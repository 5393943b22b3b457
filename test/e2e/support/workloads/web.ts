/** The tour's workload: six pods, under a budget that lets one go at a time. */
import { expect } from 'vitest';
import { eventually } from '../lab.ts';
import { isServing } from '../readiness.ts';
import { watch } from '../watch.ts';

export const REPLICAS = 6;
export const WORKLOAD = ['-f', 'lab/tour-workload.yaml'];

/** Resolves once all its pods serve. */
export async function watchWorkload(lab) {
  /** The node of each pod that serves, by the pod's name. */
  const serving = new Map();
  const seen = {
    serving,
    evicted: new Set(),
    /** The fewest that have served since all did. */
    least: 0,
    busiestNode() {
      const byNode = [...Map.groupBy(serving.keys(), (name) => serving.get(name))];
      const [[id, pods]] = byNode.sort((a, b) => b[1].length - a[1].length);
      return { id, pods };
    },
  };
  seen.stop = await watch(lab, '/api/v1/namespaces/default/pods', (type, pod) => {
    const { name, labels } = pod.metadata;
    if (labels?.app !== 'web') return;
    if (type !== 'DELETED' && isServing(pod)) serving.set(name, pod.spec.nodeName);
    else serving.delete(name);
    if (pod.status.conditions?.some(({ reason }) => reason === 'EvictionByEvictionAPI')) seen.evicted.add(name);
    seen.least = Math.min(seen.least, serving.size);
  });
  await eventually(() => expect(serving.size).toBe(REPLICAS));
  seen.least = REPLICAS;
  return seen;
}
