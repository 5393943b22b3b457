import type { V1CertificateSigningRequest, V1Node, V1Secret } from '@kubernetes/client-node';
import { SECOND } from '../../shared/core/clock.ts';
import type { Credential } from '../../shared/pki/keys.ts';
import type { BootstrapLink } from '../scripted/link.ts';
import { type Api, CONFLICT, NOT_FOUND } from './api-client.ts';
import { createSigningRequest } from './keys.ts';

const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';
/** A machine notices that its script was stopped only between watches. */
const WATCH_LIMIT = 10 * SECOND;

/** `kubeadm init` makes this binding, for the group of its `admin.conf`. */
export async function bindClusterAdmins(api: Api): Promise<void> {
  const [apiGroup, name] = ['rbac.authorization.k8s.io', 'kubeadm:cluster-admins'];
  const roleRef = { apiGroup, kind: 'ClusterRole', name: 'cluster-admin' };
  const binding = { metadata: { name }, roleRef, subjects: [{ apiGroup, kind: 'Group', name }] };
  await api.call('POST', `/apis/${apiGroup}/v1/clusterrolebindings`, binding, [CONFLICT]);
}

/** What kubeadm and a new kubelet do with a bootstrap token. `keep` receives the issued certificate. */
export function bootstrapLink(api: Api, keep: (credential: Credential) => void): BootstrapLink {
  let key = '';
  return {
    async hasReadyNode(name) {
      const node = await api.call<V1Node>('GET', `/api/v1/nodes/${name}`, undefined, [NOT_FOUND]);
      return node?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
    },
    async downloadCertificates() {
      const secret = await api.call<V1Secret>('GET', '/api/v1/namespaces/kube-system/secrets/kubeadm-certs');
      const entries = Object.entries(secret?.data ?? {});
      return Object.fromEntries(entries.map(([name, sealed]) => [name, Buffer.from(sealed, 'base64')]));
    },
    async requestCertificate(name) {
      const request = await createSigningRequest(name);
      key = request.key;
      const created = await api.call<V1CertificateSigningRequest>('POST', REQUESTS, {
        metadata: { generateName: 'csr-' },
        spec: {
          request: btoa(request.pem),
          signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
          usages: ['digital signature', 'client auth'],
        },
      });
      return created?.metadata?.name ?? '';
    },
    async decisionOn(name) {
      const events = api.watch<V1CertificateSigningRequest>(REQUESTS, `metadata.name=${name}`, WATCH_LIMIT);
      for await (const { object } of events) {
        const { certificate, conditions = [] } = object.status ?? {};
        if (conditions.some(({ type }) => type === 'Denied')) return 'Denied';
        if (!certificate) continue;
        keep({ certificate: atob(certificate), key });
        return 'Approved';
      }
      return undefined;
    },
  };
}
