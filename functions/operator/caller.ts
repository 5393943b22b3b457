import { operatorChallenge } from '../../shared/api/operator.ts';
import { Refusal } from '../../shared/api/refusal.ts';
import type { Proof } from '../../shared/clients/aws/sts.ts';
import { describeError } from '../../shared/core/errors.ts';
import type { OperatorClients } from './context.ts';

const UNSIGNED =
  'this cluster takes only signed commands, so that it can record who gave them: upgrade the "muster" command';

/** IAM has let the caller in already, so a pause or a restore must not fail because STS is out of reach. */
export async function identifyCaller(
  { identify, stsHost, log }: OperatorClients,
  cluster: string,
  request: object,
  proof: Proof | undefined,
): Promise<string> {
  if (!proof) throw new Refusal(UNSIGNED);
  const caller = await identify(operatorChallenge(stsHost, cluster, request), proof).catch((error) =>
    log.warn(`the caller was not verified: ${describeError(error)}`, { accessKeyId: proof.accessKeyId }),
  );
  if (caller && 'refused' in caller) throw new Refusal(caller.refused);
  return caller?.arn ?? `unverified access key ${proof.accessKeyId}`;
}
