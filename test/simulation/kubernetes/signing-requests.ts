import { generateEcKeys } from '../../../shared/pki/keys.ts';
import { Pkcs10CertificateRequestGenerator } from '../../../shared/pki/x509.ts';

export const KUBELET_REQUEST = {
  signer: 'kubernetes.io/kube-apiserver-client-kubelet',
  usages: ['digital signature', 'client auth'],
};

export async function signedRequest(node: string): Promise<string> {
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: [{ O: ['system:nodes'] }, { CN: [`system:node:${node}`] }],
    keys: await generateEcKeys(),
    signingAlgorithm: { name: 'ECDSA', hash: 'SHA-256' },
  });
  return request.toString('pem');
}

export const UNKNOWN_INSTANCE = `i-${'0'.repeat(17)}`;

const TEMPLATE = atob((await signedRequest(UNKNOWN_INSTANCE)).replace(/-----.*?-----|\s/g, ''));

/** Signing takes real time, so one request is made in advance and renamed. Only an API server checks the signature. */
export function requestFor(instanceId: string): string {
  if (instanceId.length !== UNKNOWN_INSTANCE.length) throw new Error(`${instanceId} is not as long as an instance id`);
  const body = btoa(TEMPLATE.replace(UNKNOWN_INSTANCE, instanceId));
  return `-----BEGIN CERTIFICATE REQUEST-----\n${body}\n-----END CERTIFICATE REQUEST-----\n`;
}
