import { createPrivateKey, KeyObject } from 'node:crypto';

export const RSA = { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' } as const;
const P256 = { name: 'ECDSA', namedCurve: 'P-256' } as const;

export interface Credential {
  readonly certificate: string;
  readonly key: string;
}

export function generateRsaKeys(): Promise<CryptoKeyPair> {
  const algorithm = { ...RSA, modulusLength: 2048, publicExponent: new Uint8Array([1, 0, 1]) };
  return crypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
}

export function generateEcKeys(): Promise<CryptoKeyPair> {
  return crypto.subtle.generateKey(P256, true, ['sign', 'verify']);
}

export function toPem(key: CryptoKey): string {
  return KeyObject.from(key)
    .export({ type: key.type === 'private' ? 'pkcs8' : 'spki', format: 'pem' })
    .toString();
}

export function importRsaKey(pem: string): Promise<CryptoKey> {
  const der = createPrivateKey(pem).export({ type: 'pkcs8', format: 'der' });
  return crypto.subtle.importKey('pkcs8', new Uint8Array(der), RSA, false, ['sign']);
}

/** From base64 of a SubjectPublicKeyInfo. Throws on anything but a P-256 key. */
export function importEcPublicKey(text: string): Promise<CryptoKey> {
  const der = new Uint8Array(Buffer.from(text, 'base64'));
  return crypto.subtle.importKey('spki', der, P256, true, ['verify']);
}
