import { act, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import type { OwnAction } from '../actions.ts';
import { findState } from '../state/records.ts';
import type { ControlPlane } from '../state/world.ts';

const FRESH_FOR = 15 * MINUTE;

/** Undefined once a snapshot has been taken since it was asked for, for this very purpose. */
export function awaitSnapshot(world: ControlPlane, subject: string, purpose: string): Step<OwnAction> {
  const { newest, failure } = world.backups;
  const asked = findState(world, 'snapshot');
  const ask = act({ kind: 'ask-for-snapshot', subject, purpose });
  if (asked?.purpose !== purpose) return ask;
  if (newest && newest.takenAt >= asked.at) return world.now - newest.takenAt < FRESH_FOR ? undefined : ask;
  return waitFor(
    subject,
    'snapshot-pending',
    `a snapshot is being taken ${purpose}${failure ? `: ${failure.message}` : ''}`,
  );
}
