import type { Store } from './store.ts';

const COMPONENTS = ['kube-controller-manager', 'kube-scheduler'];

/** The kubelet makes a deleted one again. */
export function lacksMirrorPod(store: Store, node: string): boolean {
  return COMPONENTS.some((component) => !store.pods.get(`kube-system/${component}-${node}`));
}

/** A control-plane node's kubelet mirrors its static pods in the API. */
export function putMirrorPods(store: Store, node: string): void {
  if (!store.nodes.get(node)) return;
  for (const component of COMPONENTS) {
    store.pods.put({
      namespace: 'kube-system',
      name: `${component}-${node}`,
      uid: `${component}-${node}`,
      node,
      labels: { component },
      annotations: {},
      phase: 'Running',
      isReady: true,
      isTerminating: false,
      belongsToNode: true,
      isCritical: true,
      gracePeriod: 0,
      tolerations: [{ operator: 'Exists', effect: 'NoExecute' }],
    });
  }
}
