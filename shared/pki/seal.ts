/** Encrypts files for one machine, so that secrets can travel through Run Command. */
import { Certificate, ContentInfo, EnvelopedData } from 'pkijs';
import { type Files, packFiles } from '../core/documents.ts';

/** `recipient` is a base64 DER certificate; the result is base64 CMS that only its key opens. */
export type Seal = (recipient: string, files: Files) => Promise<string>;

const KEY_AGREEMENT = 2;

export const seal: Seal = async (recipient, files) => {
  const envelope = new EnvelopedData();
  envelope.addRecipientByCertificate(
    Certificate.fromBER(new Uint8Array(Buffer.from(recipient, 'base64'))),
    { kdfAlgorithm: 'SHA-256', kekEncryptionLength: 256 },
    KEY_AGREEMENT,
  );
  const cipher: AesKeyGenParams = { name: 'AES-CBC', length: 256 };
  await envelope.encrypt(cipher, new Uint8Array(packFiles(files)).buffer);
  const content = new ContentInfo({ contentType: ContentInfo.ENVELOPED_DATA, content: envelope.toSchema() });
  return Buffer.from(content.toSchema().toBER()).toString('base64');
};
