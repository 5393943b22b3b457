import { LambdaClient } from '@aws-sdk/client-lambda';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Aws } from '../clients/aws/aws.ts';
import { invoke } from '../clients/aws/lambda.ts';
import { type Challenge, identityRequest, type Proof } from '../clients/aws/sts.ts';
import { MINUTE } from '../core/clock.ts';
import {
  type AccessRequest,
  accessFunctionName,
  certificateChallenge,
  type Description,
  type Endpoints,
  type Issued,
} from './access.ts';
import { Refusal } from './refusal.ts';

export interface Access {
  describe(): Promise<Description>;
  /** Throws when the caller has not been granted access. */
  certify(endpoints: Endpoints, publicKey: string): Promise<Issued>;
}

export function connectAccess(aws: Aws, cluster: string): Access {
  async function ask<T extends object>(request: AccessRequest): Promise<T> {
    const answer = await invoke<T | { refused: string }>(aws, accessFunctionName(cluster), request, MINUTE);
    if ('refused' in answer) throw new Refusal(answer.refused);
    return answer;
  }
  return {
    describe: () => ask({ ask: 'describe' }),
    certify: async (endpoints, publicKey) =>
      ask({
        ask: 'certificate',
        publicKey,
        proof: await signChallenge(aws.client(LambdaClient), certificateChallenge(endpoints, publicKey)),
      }),
  };
}

/** Signs with the client's credentials, and applies the SDK's correction for clock skew. */
export async function signChallenge({ config }: LambdaClient, challenge: Challenge): Promise<Proof> {
  const credentials = await config.credentials();
  const { region, sha256, systemClockOffset } = config;
  const signer = new SignatureV4({ service: 'sts', region, sha256, credentials, applyChecksum: false });
  const { headers } = await signer.sign(
    { ...identityRequest(challenge), protocol: 'https:', hostname: challenge.stsHost },
    { signingDate: new Date(Date.now() + systemClockOffset) },
  );
  return {
    accessKeyId: credentials.accessKeyId,
    sessionToken: credentials.sessionToken,
    date: headers['x-amz-date'] ?? '',
    signature: headers.authorization?.split('Signature=')[1] ?? '',
  };
}
