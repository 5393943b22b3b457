/** The keys that scripted machines make. All are EC keys, since a thousand RSA keys would take minutes. */

import { isIP } from 'node:net';
import { Certificate, ContentInfo, EnvelopedData } from 'pkijs';
import { DAY } from '../../shared/core/clock.ts';
import { type Credential, generateEcKeys, importRsaKey, RSA, toPem } from '../../shared/pki/keys.ts';
import * as x509 from '../../shared/pki/x509.ts';
import type { MachineKey } from '../scripted/machine.ts';
import { unpackFiles } from '../scripted/script-inputs.ts';

const ECDSA = { name: 'ECDSA', hash: 'SHA-256' };
export const CERTIFICATE_LIFETIME = 365 * DAY;

export function nodeIdentity(name: string): { readonly user: string; readonly group: string } {
  return { user: `system:node:${name}`, group: 'system:nodes' };
}

export async function createMachineKey(): Promise<MachineKey> {
  const keys = await generateEcKeys();
  const { rawData } = await x509.X509CertificateGenerator.createSelfSigned({
    name: 'CN=muster',
    signingAlgorithm: ECDSA,
    keys,
  });
  return {
    recipient: Buffer.from(rawData).toString('base64'),
    async open(envelope) {
      const { content } = ContentInfo.fromBER(new Uint8Array(Buffer.from(envelope, 'base64')));
      const packed = await new EnvelopedData({ schema: content }).decrypt(0, {
        recipientCertificate: Certificate.fromBER(rawData),
        recipientPrivateKey: await crypto.subtle.exportKey('pkcs8', keys.privateKey),
      });
      return unpackFiles(packed);
    },
  };
}

export async function createSigningRequest(node: string): Promise<{ readonly pem: string; readonly key: string }> {
  const keys = await generateEcKeys();
  const { user, group } = nodeIdentity(node);
  const name: x509.JsonName = [{ O: [group] }, { CN: [user] }];
  const request = await x509.Pkcs10CertificateRequestGenerator.create({ name, signingAlgorithm: ECDSA, keys });
  return { pem: request.toString('pem'), key: toPem(keys.privateKey) };
}

/** `hosts` are names and addresses. */
export async function issueServerCredential(authority: Credential, hosts: readonly string[]): Promise<Credential> {
  const keys = await generateEcKeys();
  const names = hosts.map((value): x509.JsonGeneralName => ({ type: isIP(value) ? 'ip' : 'dns', value }));
  const certificate = await x509.X509CertificateGenerator.create({
    subject: 'CN=server',
    issuer: new x509.X509Certificate(authority.certificate).subjectName,
    notAfter: new Date(Date.now() + CERTIFICATE_LIFETIME),
    signingAlgorithm: RSA,
    publicKey: keys.publicKey,
    signingKey: await importRsaKey(authority.key),
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(names),
    ],
  });
  return { certificate: certificate.toString('pem'), key: toPem(keys.privateKey) };
}
