import type { Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { BOOTSTRAP_GROUP } from '../../../shared/nodes/kubeadm/tokens.ts';

export const RBAC_API = 'rbac.authorization.k8s.io/v1';
const API_GROUP = 'rbac.authorization.k8s.io';

export function binding(
  metadata: Manifest['metadata'],
  role: string,
  ...subjects: { readonly kind: 'Group' | 'User'; readonly name: string }[]
): Manifest {
  const roleKind = metadata.namespace ? 'Role' : 'ClusterRole';
  return {
    apiVersion: RBAC_API,
    kind: `${roleKind}Binding`,
    metadata,
    roleRef: { apiGroup: API_GROUP, kind: roleKind, name: role },
    subjects: subjects.map((subject) => ({ apiGroup: API_GROUP, ...subject })),
  };
}

const bootstrappers = { kind: 'Group', name: BOOTSTRAP_GROUP } as const;

/** What kubeadm's `bootstrap-token` phase would grant, less its approval of every bootstrap request. */
export const NODE_RBAC: readonly Manifest[] = [
  {
    apiVersion: RBAC_API,
    kind: 'ClusterRole',
    metadata: { name: 'kubeadm:get-nodes' },
    rules: [{ apiGroups: [''], resources: ['nodes'], verbs: ['get'] }],
  },
  binding({ name: 'kubeadm:get-nodes' }, 'kubeadm:get-nodes', bootstrappers),
  binding({ name: 'kubeadm:kubelet-bootstrap' }, 'system:node-bootstrapper', bootstrappers),
  binding(
    { name: 'kubeadm:node-autoapprove-certificate-rotation' },
    'system:certificates.k8s.io:certificatesigningrequests:selfnodeclient',
    { kind: 'Group', name: 'system:nodes' },
  ),
  binding({ name: 'kubeadm:apiserver-kubelet-client' }, 'system:kubelet-api-admin', {
    kind: 'User',
    name: 'kube-apiserver-kubelet-client',
  }),
];

/** What kubeadm's `upload-config` phase grants. */
export const CONFIGURATION_RBAC: readonly Manifest[] = [
  ...readersOf('kubelet-config', 'kubeadm:kubelet-config'),
  ...readersOf('kubeadm-config', 'kubeadm:nodes-kubeadm-config'),
];

function readersOf(configMap: string, name: string): Manifest[] {
  const metadata = { namespace: 'kube-system', name };
  const rules = [{ apiGroups: [''], resources: ['configmaps'], resourceNames: [configMap], verbs: ['get'] }];
  return [
    { apiVersion: RBAC_API, kind: 'Role', metadata, rules },
    binding(metadata, name, bootstrappers, { kind: 'Group', name: 'system:nodes' }),
  ];
}
