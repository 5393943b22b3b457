/** The token Secrets that an old service-account key has signed. They never expire, so nothing else renews them. */
import { act, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { ROTATION } from '../../../shared/core/rotation-steps.ts';
import { type Credentials, epochOf, isServing } from '../../../shared/store/table/cluster.ts';
import { findState, type StateAction, saveState } from '../state/records.ts';
import type { ControlPlane } from '../state/world.ts';
import type { RotationAction } from './actions.ts';

const TOKENS_NAMED = 10;

/** These still work, and may be in use outside the cluster, so only their owner can replace them. */
export function awaitLegacyTokens({ legacyTokens = [] }: ControlPlane, { otherKeyId }: Credentials): Step<never> {
  if (isUnknown(legacyTokens)) return waitForSource(ROTATION, legacyTokens);
  const names = legacyTokens.flatMap(({ namespace, name, keyId }) =>
    keyId && keyId === otherKeyId ? `${namespace}/${name}` : [],
  );
  if (names.length === 0) return undefined;
  const more = names.length > TOKENS_NAMED ? ` and ${names.length - TOKENS_NAMED} more` : '';
  const remedy = 'delete each, create it again, and give the new token to whatever uses it';
  const detail = `the old key signed the tokens in the Secrets ${names.slice(0, TOKENS_NAMED).join(', ')}${more}: ${remedy}`;
  return waitFor(ROTATION, 'rotation-blocked', detail);
}

/** Any restore can bring them back. */
export function mayHaveWithdrawnTokens(world: Pick<ControlPlane, 'init' | 'stateRecords'>): boolean {
  const { init } = world;
  const isChecked = findState(world, 'legacy-tokens')?.epoch === epochOf(init);
  return isServing(init) && init?.credentials?.withdrawnKeyIds !== undefined && !isChecked;
}

/** These open nothing any more, so nothing is lost with them. */
export function reissueWithdrawnTokens(world: ControlPlane): Step<RotationAction | StateAction> {
  const { init, legacyTokens } = world;
  const subject = 'token Secrets';
  if (!legacyTokens || !mayHaveWithdrawnTokens(world)) return undefined;
  if (isUnknown(legacyTokens)) return waitForSource(subject, legacyTokens);
  const secrets = legacyTokens.filter(({ keyId }) => keyId && init?.credentials?.withdrawnKeyIds?.includes(keyId));
  if (secrets.length > 0) return act({ kind: 'reissue-tokens', subject, secrets });
  return saveState({ about: 'legacy-tokens', epoch: epochOf(init) });
}
