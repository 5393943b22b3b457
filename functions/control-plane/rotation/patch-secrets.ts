import pLimit from 'p-limit';
import type { ObjectName, SecretRotation } from '../../../shared/clients/kubernetes/types.ts';
import { describeError } from '../../../shared/core/errors.ts';

const PATCHES_AT_ONCE = 10;

/** Returns the token of the next page. */
export async function rewritePage(kubernetes: SecretRotation, token?: string): Promise<string | undefined> {
  const { names, next } = await kubernetes.secretNames(token);
  await patchEach(names, (secret) => kubernetes.rewriteSecret(secret), 'is not under the new key');
  return next;
}

export function reissueTokens(kubernetes: SecretRotation, secrets: readonly ObjectName[]): Promise<void> {
  return patchEach(secrets, (secret) => kubernetes.reissueToken(secret), 'holds a token from a withdrawn key');
}

/** One Secret that is refused does not keep the others from their turn. */
async function patchEach(
  secrets: readonly ObjectName[],
  patch: (secret: ObjectName) => Promise<void>,
  otherwise: string,
): Promise<void> {
  const failures = await pLimit(PATCHES_AT_ONCE).map(secrets, (secret) =>
    patch(secret).then(
      () => undefined,
      (error) => `Secret ${secret.namespace}/${secret.name} ${otherwise}: ${describeError(error)}`,
    ),
  );
  const failure = failures.find((each) => each !== undefined);
  if (failure) throw new Error(failure);
}
