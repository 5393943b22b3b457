/** Writes every Secret again, after the encryption key has changed and after each restore. */
import { act, type Step, waitForSource } from '../../../shared/controller/plan.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { ROTATION } from '../../../shared/core/rotation-steps.ts';
import { epochOf } from '../../../shared/store/table/cluster.ts';
import type { Rewrite } from '../../../shared/store/table/control-plane.ts';
import { findState } from '../state/records.ts';
import type { ControlPlane } from '../state/world.ts';
import type { RotationAction } from './actions.ts';

function lastRewrite(world: ControlPlane): Rewrite | undefined {
  const last = findState(world, 'rewrite');
  return last?.epoch === epochOf(world.init) ? last : undefined;
}

/** The number of the oldest key that a Secret can be under. */
export function oldestKeyInUse(world: ControlPlane): number {
  const last = lastRewrite(world);
  return (last?.next === undefined ? last?.keyNumber : last.oldest) ?? 1;
}

/** Every API server must have switched, or one could still write with the old key. */
export function rewriteSecrets(world: ControlPlane, keyNumber: number): Step<RotationAction> {
  const [last, oldest] = [lastRewrite(world), oldestKeyInUse(world)];
  if (oldest >= keyNumber) return undefined;
  if (isUnknown(world.nodes)) return waitForSource(ROTATION, world.nodes);
  const first: Rewrite = { about: 'rewrite', keyNumber, oldest, epoch: epochOf(world.init) };
  return act({ kind: 'rewrite-secrets', subject: ROTATION, from: last?.keyNumber === keyNumber ? last : first });
}
