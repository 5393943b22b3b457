import type { OperatorRequest, Result } from '../../shared/api/operator.ts';
import { pauseStatus, timestamp } from '../../shared/api/presentation.ts';
import { Refusal } from '../../shared/api/refusal.ts';
import { nextOpening } from '../../shared/controller/maintenance-window.ts';
import { CONTROL_PLANE_GROUP } from '../../shared/core/names.ts';
import {
  CREDENTIALS,
  describeRequest,
  describeRotation,
  hasSwitched,
  ROTATION,
  stepsOf,
} from '../../shared/core/rotation-steps.ts';
import { CLUSTER_ID, type InitRecord, inits, isServing } from '../../shared/store/table/cluster.ts';
import { EVERY_INSTANCE } from '../../shared/store/table/commands.ts';
import { pauseOn, pauses } from '../../shared/store/table/pauses.ts';
import { reports } from '../../shared/store/table/reports.ts';
import { putRotationRequest, type RotationRequest, rotationRequests } from '../../shared/store/table/requests.ts';
import type { Context } from './context.ts';
import { requireAwake } from './hibernation.ts';

export async function rotate(asked: OperatorRequest & { ask: 'rotate' }, context: Context): Promise<Result<'rotate'>> {
  const { table, clock, spec, by } = context;
  await requireAwake(context);
  const [{ request, init }, allPauses] = await Promise.all([readRotation(context), pauses.list(table)]);
  const rotation = init?.credentials?.rotation;
  if (request?.isCancelled) throw new Refusal('the last rotation is still being cancelled: try again in a minute');
  if (rotation) {
    const sooner =
      spec.maintenance && !request?.skipsWindow ? '; "muster rotate --skip-window" brings that forward' : '';
    throw new Refusal(`${describeRotation(rotation)}: wait for its end with "muster status --wait"${sooner}`);
  }
  if (request) throw new Refusal(describeRequest(request.credentials));
  if (!isServing(init))
    throw new Refusal(`the cluster is ${init?.recovery ? 'being restored' : 'not initialised yet'}`);

  const credentials = CREDENTIALS.filter((name) => asked.credentials.includes(name));
  const [at, skipsWindow] = [clock.now(), asked.skipsWindow];
  await save(context, undefined, { credentials, at, by, skipsWindow });
  const pause = pauseOn(allPauses, CONTROL_PLANE_GROUP);
  const opening = skipsWindow ? undefined : nextOpening({ now: at, spec });
  return {
    credentials,
    steps: stepsOf(credentials),
    requestedAt: timestamp(at),
    heldBy: pause && pauseStatus(pause),
    waitsUntil: opening && timestamp(opening.at),
  };
}

export async function cancelRotation(context: Context): Promise<Result<'cancel-rotation'>> {
  const { request, init } = await readRotation(context);
  if (!request) throw new Refusal('no rotation is under way');
  if (request.isCommitted || hasSwitched(init?.credentials?.rotation))
    throw new Refusal(
      'the switch to the new credentials has begun, so the rotation can only go on; "muster pause" holds it',
    );
  await save(context, request, { ...request, isCancelled: true });
  return { credentials: request.credentials };
}

export async function skipWindow(context: Context): Promise<Result<'skip-rotation-window'>> {
  const { request } = await readRotation(context);
  if (!request) throw new Refusal('no rotation is under way');
  await save(context, request, { ...request, skipsWindow: true });
  return { credentials: request.credentials };
}

export async function confirmPublished(context: Context): Promise<Result<'confirm-published'>> {
  const [{ request }, report] = await Promise.all([readRotation(context), reports.get(context.table, 'control-plane')]);
  if (!request) throw new Refusal('no rotation is under way');
  // Until then some API server may not list the new key, so what was published may lack it.
  const isAwaited = report?.waits.some(({ subject, reason }) => subject === ROTATION && reason === 'rotation-blocked');
  if (!isAwaited && !request.isKeyPublished)
    throw new Refusal('the rotation does not wait for a new key to be published: "muster status" says when it does');
  await save(context, request, { ...request, isKeyPublished: true });
  return { credentials: request.credentials };
}

/** In this order, a rotation that ends meanwhile is never taken for one that is about to begin. */
async function readRotation({ table }: Context): Promise<{ request?: RotationRequest; init?: InitRecord }> {
  const init = await inits.get(table, CLUSTER_ID);
  return { init, request: await rotationRequests.get(table, CLUSTER_ID) };
}

async function save(context: Context, read: RotationRequest | undefined, request: RotationRequest): Promise<void> {
  await context.commit(putRotationRequest(read, request), EVERY_INSTANCE);
  await context.wake('control-plane');
}
