/** The mirror pods of a control-plane node's static pods. */
import type { V1Node } from '@kubernetes/client-node';

export const COMPONENTS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

export function mirrorPod(component: string, { metadata: { name, uid } = {} }: V1Node): object {
  return {
    metadata: {
      name: `${component}-${name}`,
      labels: { component, tier: 'control-plane' },
      annotations: { 'kubernetes.io/config.mirror': `${component}-${uid}`, 'kubernetes.io/config.source': 'file' },
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid, controller: true }],
    },
    spec: {
      nodeName: name,
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      tolerations: [{ operator: 'Exists', effect: 'NoExecute' }],
      containers: [{ name: component, image: `registry.k8s.io/${component}` }],
    },
  };
}
