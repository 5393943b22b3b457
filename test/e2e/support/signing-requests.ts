import { execFileSync } from 'node:child_process';

/** A kubelet's client request, as stock openssl makes it. */
export function signedRequestFor(name, subject) {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '/dev/null'];
  const pem = execFileSync('openssl', ['req', '-new', ...key, '-subj', subject], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  return {
    apiVersion: 'certificates.k8s.io/v1',
    kind: 'CertificateSigningRequest',
    metadata: { name },
    spec: {
      request: pem.toString('base64'),
      signerName: 'kubernetes.io/kube-apiserver-client-kubelet',
      usages: ['digital signature', 'client auth'],
    },
  };
}
