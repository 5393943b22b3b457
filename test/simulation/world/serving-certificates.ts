/** Kubelets ask for their serving certificates, with requests that the product's own reader can parse. */

import type { Clock } from '../../../shared/core/clock.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { generateEcKeys } from '../../../shared/pki/keys.ts';
import { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } from '../../../shared/pki/x509.ts';
import type { Network } from '../kubernetes/network.ts';
import { UNKNOWN_INSTANCE } from '../kubernetes/signing-requests.ts';
import type { Hosts } from './hosts.ts';

interface Names {
  readonly id: string;
  readonly address: string;
}

const NOWHERE = '203.0.113.77';
const bytesOf = (address: string): string => String.fromCharCode(...address.split('.').map(Number));

const signed = await Pkcs10CertificateRequestGenerator.create({
  name: [{ O: ['system:nodes'] }, { CN: [`system:node:${UNKNOWN_INSTANCE}`] }],
  keys: await generateEcKeys(),
  signingAlgorithm: { name: 'ECDSA', hash: 'SHA-256' },
  extensions: [
    new SubjectAlternativeNameExtension([
      { type: 'dns', value: UNKNOWN_INSTANCE },
      { type: 'ip', value: NOWHERE },
    ]),
  ],
});
const TEMPLATE = atob(signed.toString('base64'));

/** Renamed, as `requestFor` does it. */
export function servingRequestFor({ id, address }: Names): string {
  const body = btoa(TEMPLATE.replaceAll(UNKNOWN_INSTANCE, id).replace(bytesOf(NOWHERE), () => bytesOf(address)));
  return `-----BEGIN CERTIFICATE REQUEST-----\n${body}\n-----END CERTIFICATE REQUEST-----\n`;
}

/** Returns the request's name. */
export function requestServingCert({ network }: { network: Network }, names: Names): string {
  const store = network.clusters.at(-1)?.store;
  const uid = store?.newUid() ?? '';
  const name = uid.replace('uid', 'serving');
  store?.requests.put({
    name,
    uid,
    requester: `system:node:${names.id}`,
    groups: ['system:nodes', 'system:authenticated'],
    signer: 'kubernetes.io/kubelet-serving',
    usages: ['digital signature', 'server auth'],
    pem: servingRequestFor(names),
    isDecided: false,
  });
  return name;
}

export function requestServingCertsOnRegister(world: { network: Network; hosts: Hosts; clock: Clock }): void {
  world.hosts.listeners.push((host, action) => {
    if (action === 'register') world.clock.after(SECOND, () => requestServingCert(world, host));
  });
}
