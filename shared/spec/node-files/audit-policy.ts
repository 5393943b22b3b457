/** By default the API server logs the metadata of every request but the cluster's own reads and heartbeats. */

import type { Document } from '../../core/documents.ts';
import type { Spec } from '../spec.ts';

const READS = ['get', 'list', 'watch'];

const DEFAULT_AUDIT_POLICY = {
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', nonResourceURLs: ['/healthz*', '/livez*', '/readyz*'] },
    {
      level: 'None',
      resources: [{ group: 'coordination.k8s.io' }, { group: 'events.k8s.io' }, { resources: ['events'] }],
    },
    { level: 'None', verbs: READS, userGroups: ['system:nodes', 'system:serviceaccounts:kube-system'] },
    {
      level: 'None',
      verbs: READS,
      users: ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'],
    },
    { level: 'Metadata' },
  ],
};

export function auditPolicyOf({ components: { apiServer = {} } }: Spec): Document {
  const { auditPolicy = DEFAULT_AUDIT_POLICY } = apiServer;
  return { ...auditPolicy, apiVersion: 'audit.k8s.io/v1', kind: 'Policy' };
}
