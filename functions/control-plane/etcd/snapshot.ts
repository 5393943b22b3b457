import { act, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import type { OwnAction } from '../actions.ts';
import { findState } from '../state/records.ts';
import type { ControlPlane } from '../state/world.ts';

const FRESH_FOR = 15 * MINUTE;

/** Asks for a snapshot for this purpose, and returns undefined once a fresh one has been taken. */
export function awaitSnapshot(world: ControlPlane, subject: string, purpose: string): Step<OwnAction> {
  const { newest, failure } = world.backups;
  const asked = findState(world, 'snapshot');
  const ask = act({ kind: 'ask-for-snapshot', subject, purpose });
  if (asked?.purpose !== purpose) return ask;
  if (newest && newest.takenAt >= asked.at) return world.now - newest.takenAt < FRESH_FOR ? undefined : ask;
  const detail = `a snapshot is being taken ${purpose}${failure ? `: ${failure.message}` : ''}`;
  return waitFor(subject, 'snapshot-pending', detail);
}
