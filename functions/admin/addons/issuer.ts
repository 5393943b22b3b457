/** Publishes the OIDC discovery document and keys by which IAM verifies a pod's token, before any API server exists. */
import { createHash, createPublicKey } from 'node:crypto';
import { DeleteObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { ISSUER_PATHS, type IssuerProperties } from '../../../shared/api/addon-resources.ts';
import { type Aws, senderFor } from '../../../shared/clients/aws/aws.ts';
import type { Secret } from '../../../shared/clients/aws/secrets.ts';
import { readAuthorities } from '../../../shared/store/secrets.ts';

function issuerDocuments(issuer: string, publicKeyPem: string): Record<string, object> {
  const publicKey = createPublicKey(publicKeyPem);
  // The id that an API server puts in every token that it signs with this key.
  const kid = createHash('sha256')
    .update(publicKey.export({ type: 'spki', format: 'der' }))
    .digest('base64url');
  return {
    [ISSUER_PATHS.discovery]: {
      issuer,
      jwks_uri: `${issuer}/${ISSUER_PATHS.keys}`,
      response_types_supported: ['id_token'],
      subject_types_supported: ['public'],
      id_token_signing_alg_values_supported: ['RS256'],
      claims_supported: ['aud', 'exp', 'iat', 'iss', 'sub'],
    },
    [ISSUER_PATHS.keys]: { keys: [{ ...publicKey.export({ format: 'jwk' }), kid, use: 'sig', alg: 'RS256' }] },
  };
}

export async function publishIssuer(aws: Aws, authorities: Secret, properties: IssuerProperties): Promise<void> {
  const { Issuer, Bucket } = properties;
  const { serviceAccount } = await readAuthorities(authorities);
  for (const [Key, document] of Object.entries(issuerDocuments(Issuer, serviceAccount.publicKey))) {
    const Body = JSON.stringify(document);
    await senderFor(aws, S3Client)(new PutObjectCommand({ Bucket, Key, Body, ContentType: 'application/json' }));
  }
}

/** Only an empty bucket can be deleted. */
export async function unpublishIssuer(aws: Aws, { Bucket }: IssuerProperties): Promise<void> {
  for (const Key of Object.values(ISSUER_PATHS)) {
    await senderFor(aws, S3Client)(new DeleteObjectCommand({ Bucket, Key }));
  }
}
