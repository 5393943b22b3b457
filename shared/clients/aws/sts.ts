/** Lambda does not say who invoked it, so the caller signs a GetCallerIdentity request and the function sends it. */
import { createHash } from 'node:crypto';
import { GetCallerIdentityCommand, STSClient, type STSServiceException } from '@aws-sdk/client-sts';
import * as z from 'zod/mini';
import { type Aws, senderFor } from './aws.ts';

/** What a caller signs. The binding makes the signature good for one request to one cluster, and for no other call. */
export interface Challenge {
  readonly stsHost: string;
  readonly binding: string;
}

type Identified = { readonly arn: string } | { readonly refused: string };
export type Identify = (challenge: Challenge, proof: Proof) => Promise<Identified>;

const matching = (pattern: RegExp) => z.string().check(z.regex(pattern));

/** The caller's signature on an identity request, which only STS can check. */
export const proofSchema = z.strictObject({
  accessKeyId: matching(/^\w{16,128}$/),
  sessionToken: z.optional(matching(/^[\x21-\x7e]{1,16384}$/)),
  date: matching(/^\d{8}T\d{6}Z$/),
  signature: matching(/^[0-9a-f]{64}$/),
});
export type Proof = Readonly<z.infer<typeof proofSchema>>;

/** The caller signs this request, and the function builds the same one to send. */
export function identityRequest({ stsHost, binding }: Challenge) {
  return {
    method: 'POST',
    path: '/',
    headers: {
      'content-type': 'application/x-www-form-urlencoded',
      host: stsHost,
      'x-muster-binding': createHash('sha256').update(binding).digest('hex'),
    },
    body: 'Action=GetCallerIdentity&Version=2011-06-15',
  };
}

export function connectSts(aws: Aws, region: string): Identify {
  return async (challenge, proof) => {
    const command = new GetCallerIdentityCommand({});
    // This step comes after signing, so the caller's signature takes the place of the function's own.
    command.middlewareStack.add(
      (next) => (args) => {
        Object.assign(args.request as object, signedRequest(challenge, proof, region));
        return next(args);
      },
      { step: 'deserialize' },
    );
    try {
      const { Arn } = await senderFor(aws, STSClient)(command);
      if (!Arn) throw new Error('STS answered without an identity');
      return { arn: Arn };
    } catch (error) {
      if (!isRejection(error)) throw error;
      // Only the name: STS's message can quote the request, and with it the session token.
      return { refused: `STS did not accept your signature (${error.name}): check your credentials and your clock` };
    }
  };
}

/** Covers every error that the caller's input can cause. Otherwise a malformed signature would look like an outage. */
function isRejection(error: unknown): error is Error {
  const { name, $metadata } = error as Partial<STSServiceException>;
  const status = $metadata?.httpStatusCode ?? 0;
  return status >= 400 && status < 500 && status !== 429 && !name?.startsWith('Throttling');
}

/** The function, not the caller, chooses the destination and the list of signed headers. */
function signedRequest(challenge: Challenge, proof: Proof, region: string): object {
  const { accessKeyId, sessionToken, date, signature } = proof;
  const request = identityRequest(challenge);
  const signed = {
    ...request.headers,
    'x-amz-date': date,
    ...(sessionToken && { 'x-amz-security-token': sessionToken }),
  };
  const authorization = [
    `AWS4-HMAC-SHA256 Credential=${accessKeyId}/${date.slice(0, 8)}/${region}/sts/aws4_request`,
    `SignedHeaders=${Object.keys(signed).sort().join(';')}`,
    `Signature=${signature}`,
  ].join(', ');
  return { ...request, headers: { ...signed, authorization, 'content-length': String(request.body.length) } };
}
