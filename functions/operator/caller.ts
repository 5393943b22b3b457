import type { Proof } from '../../shared/access.ts';
import { describeError } from '../../shared/errors.ts';
import { operatorChallenge } from '../../shared/operations.ts';
import { type OperatorClients, Refusal } from './context.ts';

/** IAM has let the caller in already, so a pause must not fail for want of a name. */
export async function identifyCaller(
  { identify, stsHost, log }: OperatorClients,
  cluster: string,
  request: object,
  proof: Proof | undefined,
): Promise<string | undefined> {
  if (!proof) return undefined;
  const caller = await identify(operatorChallenge(stsHost, cluster, request), proof).catch((error) =>
    log.warn(`the caller was not identified: ${describeError(error)}`, { accessKeyId: proof.accessKeyId }),
  );
  if (caller && 'refused' in caller) throw new Refusal(caller.refused);
  return caller?.arn;
}
