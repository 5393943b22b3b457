/** A rotation takes its next step once every machine has the last one. Ordinary rollouts replace the machines. */
import { blockDisruption } from '../../../shared/controller/disruption.ts';
import { act, combine, EMPTY_PLAN, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { formatDuration } from '../../../shared/core/duration.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import {
  currentStep,
  hasSwitched,
  isUsedByClients,
  nextStep,
  ROTATION,
  type Rotation,
} from '../../../shared/core/rotation-steps.ts';
import { generationOn, isRotating } from '../../../shared/nodes/rollout/credentials.ts';
import { whyStackBlocks } from '../../../shared/nodes/rollout/stage.ts';
import { instancesOf } from '../../../shared/nodes/state/cluster-state.ts';
import { isHealthyVoter } from '../../../shared/nodes/state/etcd-members.ts';
import { DEFAULTS } from '../../../shared/spec/defaults.ts';
import { type Credentials, epochOf, isServing } from '../../../shared/store/table/cluster.ts';
import type { RotationRequest } from '../../../shared/store/table/requests.ts';
import { type ControlPlane, inService, nodeOf } from '../state/world.ts';
import type { RotationAction } from './actions.ts';
import { awaitLegacyTokens } from './legacy-tokens.ts';
import { rewriteSecrets } from './rewrite.ts';
import { requestDueRotation } from './schedule.ts';

const subject = ROTATION;

export function planRotation(world: ControlPlane): Step<RotationAction> {
  const { init, hibernation, rotationRequest: request } = world;
  if (!isServing(init) || hibernation) return undefined;
  const recorded = init?.credentials;
  if (!recorded || recorded.epoch !== epochOf(init)) return act({ kind: 'record-credentials', subject });
  const { rotation } = recorded;
  if (request?.isCancelled && !hasSwitched(rotation)) return act({ kind: 'cancel-rotation', subject });
  if (!rotation)
    return combine([
      rewriteSecrets(world, recorded.encryptionKeyNumber),
      request ? begin(world, request) : requestDueRotation(world, recorded),
    ]);
  // A stack that starts from another's secret has its rotation, and no request.
  if (!request) return saveRequest({ credentials: rotation.credentials, at: rotation.startedAt });
  if (request.skipsWindow && !rotation.skipsWindow) return act({ kind: 'record-credentials', subject });
  return continueRotation(world, recorded, rotation, request);
}

function begin(world: ControlPlane, request: RotationRequest): Step<RotationAction> {
  const isWhole = hasEveryNodeReached(world, 0);
  return (
    awaitStack(world) ??
    blockDisruption(world, { subject, what: 'its start' }) ??
    (isWhole ? undefined : waitFor(subject, 'rotation-pending', 'it begins once the control plane is whole')) ??
    act({ kind: 'begin-rotation', subject, request })
  );
}

/** An update can still roll back, to a release that cannot read a rotated secret. */
function awaitStack(world: ControlPlane): Step<never> {
  const blocker = whyStackBlocks(world);
  return blocker === undefined ? undefined : waitFor(subject, 'rotation-pending', blocker);
}

function continueRotation(
  world: ControlPlane,
  recorded: Credentials,
  rotation: Rotation,
  request: RotationRequest,
): Step<RotationAction> {
  // The rollout reports its own waits.
  if (isRotating(recorded, 'control-plane') && !hasEveryNodeReached(world, recorded.generation)) return undefined;
  const [{ stage }, next] = [currentStep(rotation), nextStep(rotation)];
  const isSwitchNext = stage === 'trust' && next?.stage === 'switch';
  const unfinished = [
    rewriteSecrets(world, recorded.encryptionKeyNumber),
    awaitWorkers(world, recorded),
    stage === 'switch' ? awaitLegacyTokens(world, recorded) : undefined,
    isSwitchNext ? awaitIssuer(world, rotation, request) : undefined,
    next?.stage === 'withdraw' ? awaitOverlap(world, rotation) : undefined,
  ];
  if (unfinished.some((step) => step !== undefined)) return combine(unfinished);
  return (
    (isUnknown(world.nodes) ? waitForSource(subject, world.nodes) : undefined) ??
    blockDisruption(world, { subject, what: 'its next step' }) ??
    (isSwitchNext && !request.isCommitted ? saveRequest({ ...request, isCommitted: true }) : undefined) ??
    act({ kind: 'advance-rotation', subject })
  );
}

function saveRequest(request: RotationRequest): Step<RotationAction> {
  return act({ kind: 'save-rotation-request', subject, request });
}

/** No other machine may run an API server or etcd: none is joining, leaving, or outside the group. */
function hasEveryNodeReached(world: ControlPlane, generation: number): boolean {
  const reached = inService(world).flatMap((instance) => {
    const node = nodeOf(world, instance);
    return node && generationOn(node) >= generation ? instance.id : [];
  });
  const { members } = world;
  return (
    !isUnknown(members) &&
    members.every((member) => reached.includes(member.name) && isHealthyVoter(member)) &&
    instancesOf(world, 'control-plane').every(({ id }) => reached.includes(id))
  );
}

function awaitWorkers({ workerGeneration }: ControlPlane, recorded: Credentials): Step<never> {
  if (!isRotating(recorded, 'worker')) return undefined;
  if (isUnknown(workerGeneration)) return waitForSource(subject, workerGeneration);
  // The `reconcile` lane says which workers are left.
  return workerGeneration?.generation === recorded.generation ? undefined : EMPTY_PLAN;
}

function awaitIssuer({ spec }: ControlPlane, { credentials }: Rotation, request: RotationRequest): Step<never> {
  if (!credentials.includes('service-account-key') || spec.issuerBucket || request.isKeyPublished) return undefined;
  const remedy = 'publish "kubectl get --raw /openid/v1/jwks" there, and run "muster rotate --published"';
  return waitFor(subject, 'rotation-blocked', `${spec.serviceAccountIssuer} must serve the new key first: ${remedy}`);
}

/** It counts from the workers' step, since some API server signed with the old keys until then. */
function awaitOverlap({ now, spec }: ControlPlane, { credentials, since }: Rotation): Step<never> {
  const overlap = spec.rotation?.overlap ?? DEFAULTS.rotationOverlap;
  if (!isUsedByClients(credentials) || now >= since + overlap) return undefined;
  const detail = `the old credentials stay trusted for ${formatDuration(overlap)} after the switch`;
  return waitFor(subject, 'rotation-pending', detail, since + overlap);
}
