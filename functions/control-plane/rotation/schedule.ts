/** The rotations that nobody asks for. */
import { blockDisruption } from '../../../shared/controller/disruption.ts';
import { act, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { DAY } from '../../../shared/core/clock.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { CREDENTIALS, type CredentialName, ROTATION } from '../../../shared/core/rotation-steps.ts';
import { firstExpiry, isExpiryNear } from '../../../shared/nodes/rollout/credentials.ts';
import type { ClusterState } from '../../../shared/nodes/state/cluster-state.ts';
import type { Credentials } from '../../../shared/store/table/cluster.ts';
import type { ControlPlane } from '../state/world.ts';
import type { RotationAction } from './actions.ts';

const ROTATE_AHEAD = 365 * DAY;
const PUT_OFF_BY_CANCEL = 7 * DAY;

export function requestDueRotation(world: ControlPlane, recorded: Credentials): Step<RotationAction> {
  const { now } = world;
  const isUrgent = isExpiryNear(recorded, now);
  const isPutOff = recorded.cancelledAt !== undefined && now < recorded.cancelledAt + PUT_OFF_BY_CANCEL;
  const credentials = dueCredentials(world, recorded);
  if (credentials.length === 0 || (isPutOff && !isUrgent)) return undefined;
  return (
    blockDisruption(world, {
      subject: ROTATION,
      what: 'the rotation that is due',
      start: isUrgent ? undefined : world,
    }) ??
    (isUrgent ? undefined : awaitHealth(world)) ??
    act({ kind: 'save-rotation-request', subject: ROTATION, request: { credentials, at: now } })
  );
}

/** This lane reads no worker, so it goes by the lanes that watch them and the backups. */
function awaitHealth({ reports = [] }: ControlPlane): Step<never> {
  if (isUnknown(reports)) return waitForSource(ROTATION, reports);
  const [problem] = reports
    .flatMap(({ lane, waits }) => (lane === 'reconcile' || lane === 'backup' ? waits : []))
    .filter(({ reason }) => reason !== 'maintenance-window');
  if (!problem) return undefined;
  const detail = `the rotation that is due waits for a healthy cluster: see ${problem.subject}`;
  return waitFor(ROTATION, 'rotation-pending', detail);
}

export function dueCredentials({ now, spec }: ClusterState, recorded: Credentials): CredentialName[] {
  const { every = Number.POSITIVE_INFINITY } = spec.rotation ?? {};
  // Only a person can publish a new key at the user's own issuer.
  const scheduled = CREDENTIALS.filter((name) => name !== 'service-account-key' || spec.issuerBucket);
  // They share their rollouts, so all go together.
  if (scheduled.some((name) => now >= (recorded.rotatedAt?.[name] ?? recorded.createdAt) + every)) return scheduled;
  return now >= firstExpiry(recorded) - ROTATE_AHEAD ? ['authorities'] : [];
}
