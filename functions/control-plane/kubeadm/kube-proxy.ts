/** Points kube-proxy at this stack's API, since a snapshot from an earlier stack has the old host name. */
import type { Kubernetes } from '../../../shared/clients/kubernetes/types.ts';
import { apiServer } from '../../../shared/core/names.ts';
import { configurationFile } from '../../../shared/spec/node-files/format.ts';

const KUBE_PROXY = { namespace: 'kube-system', name: 'kube-proxy' };
const CREDENTIALS = '/var/run/secrets/kubernetes.io/serviceaccount';

export async function updateKubeProxyHost(kubernetes: Kubernetes, apiHost: string): Promise<void> {
  const name = 'default';
  const kubeconfig = configurationFile({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server: apiServer(apiHost), 'certificate-authority': `${CREDENTIALS}/ca.crt` } }],
    users: [{ name, user: { tokenFile: `${CREDENTIALS}/token` } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });
  const data = { 'kubeconfig.conf': kubeconfig };
  await kubernetes.amend({ apiVersion: 'v1', kind: 'ConfigMap', metadata: KUBE_PROXY, data });
  // kube-proxy reads the file only as it starts, so this annotation restarts it.
  const template = { metadata: { annotations: { 'muster/api-host': apiHost } } };
  await kubernetes.amend({ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: KUBE_PROXY, spec: { template } });
}
