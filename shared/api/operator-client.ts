import { LambdaClient } from '@aws-sdk/client-lambda';
import type { Aws } from '../clients/aws/aws.ts';
import { invoke } from '../clients/aws/lambda.ts';
import type { Proof } from '../clients/aws/sts.ts';
import { MINUTE } from '../core/clock.ts';
import { operatorFunctionName } from '../core/names.ts';
import { signChallenge } from './access-client.ts';
import { type Answer, type Ask, commandOf, type OperatorRequest, operatorChallenge, type Refused } from './operator.ts';
import { Refusal } from './refusal.ts';

/** Throws when the request is refused. */
export type Operator = <Request extends OperatorRequest>(request: Request) => Promise<Answer<Request['ask']>>;

/** A snapshot is checked by reading it to its end. */
export const OPERATOR_TIMEOUT = 10 * MINUTE;

export function connectOperator(aws: Aws, cluster: string): Operator {
  const send = <A extends Ask>(request: { ask: A; proof?: Proof }): Promise<Answer<A> | Refused> => {
    const limit = MINUTE + (request.ask === 'check-snapshot' ? OPERATOR_TIMEOUT : 0);
    return invoke(aws, operatorFunctionName(cluster), request, limit);
  };

  async function proofOf(request: OperatorRequest): Promise<Proof | undefined> {
    const description = await send({ ask: 'describe' });
    // An older stack accepts no signature, and it must still be possible to pause it.
    if ('refused' in description) return undefined;
    return signChallenge(aws.client(LambdaClient), operatorChallenge(description.stsHost, cluster, request));
  }

  return async <Request extends OperatorRequest>(request: Request) => {
    const proof = commandOf(request) === undefined ? undefined : await proofOf(request);
    const answer = await send<Request['ask']>({ ...request, proof });
    if ('refused' in answer) throw new Refusal(answer.refused);
    return answer;
  };
}
