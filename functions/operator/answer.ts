/** Parses a command, identifies its caller, and dispatches it. */
import * as z from 'zod';
import {
  type Answer,
  commandOf,
  type OperatorRequest,
  operatorRequest,
  type Refused,
  type Result,
} from '../../shared/api/operator.ts';
import { timestamp } from '../../shared/api/presentation.ts';
import { Refusal } from '../../shared/api/refusal.ts';
import { OUTPUT_FORMAT } from '../../shared/api/viewer.ts';
import type { Wake } from '../../shared/clients/aws/queues.ts';
import { proofSchema } from '../../shared/clients/aws/sts.ts';
import { isConditionFailure, retryOnConflict } from '../../shared/controller/conflict.ts';
import { describeError } from '../../shared/core/errors.ts';
import { putCommand } from '../../shared/store/table/commands.ts';
import { readSpec } from '../../shared/store/table/spec.ts';
import { backupProgress, listSnapshots, requestBackup } from './backups.ts';
import { identifyCaller } from './caller.ts';
import type { Context, OperatorClients } from './context.ts';
import { hibernate, wakeCluster } from './hibernation.ts';
import { pause, resume } from './pauses.ts';
import { reapply } from './reapply.ts';
import { cancelReplace, replace } from './replace.ts';
import { cancelRestore, checkSnapshot, findSnapshot, previewRestore, restore } from './restore.ts';
import { roll } from './roll.ts';
import { cancelRotation, confirmPublished, rotate, skipWindow } from './rotate.ts';

const signed = z.looseObject({ proof: z.optional(proofSchema) });

export async function handleRequest(event: unknown, clients: OperatorClients): Promise<Answer | Refused> {
  try {
    const { proof, ...asSigned } = parse(signed, event);
    const request = parse(operatorRequest, asSigned);
    const { spec } = await readSpec(clients.table);
    const by = commandOf(request) && (await identifyCaller(clients, spec.name, asSigned, proof));
    const commit = commitFor(clients, request, by);
    const result = await dispatchWithRetry(request, { ...clients, spec, by, commit, wake: bestEffortWake(clients) });
    return { format: OUTPUT_FORMAT, cluster: spec.name, at: timestamp(clients.clock.now()), ...result };
  } catch (error) {
    if (error instanceof Refusal) return { refused: error.message };
    throw error;
  }
}

function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw new Refusal(error.issues.map(({ path, message }) => `${path.join('.') || 'request:'} ${message}`).join('; '));
}

function commitFor({ table, clock, log }: OperatorClients, request: OperatorRequest, by?: string): Context['commit'] {
  return async (write, subject) => {
    const command = commandOf(request) ?? request.ask;
    await retryOnConflict(clock, () => table.write([write, putCommand({ at: clock.now(), command, by, subject })]));
    log.info(command, { subject, by, ...request });
  };
}

/** A condition fails when a lane or another command wrote first, so the request is run once more on the new state. */
async function dispatchWithRetry(request: OperatorRequest, context: Context): Promise<Result> {
  try {
    return await dispatch(request, context);
  } catch (error) {
    if (!isConditionFailure(error)) throw error;
    return dispatch(request, context);
  }
}

async function dispatch(request: OperatorRequest, context: Context): Promise<Result> {
  switch (request.ask) {
    case 'describe':
      return { stsHost: context.stsHost };
    case 'pause':
      return pause(request.group, request.reason, context);
    case 'resume':
      return resume(request.group, context);
    case 'replace':
      return replace(request.instanceId, context);
    case 'cancel-replace':
      return cancelReplace(request.instanceId, context);
    case 'roll':
      return roll(request, context);
    case 'rotate':
      return rotate(request, context);
    case 'cancel-rotation':
      return cancelRotation(context);
    case 'skip-rotation-window':
      return skipWindow(context);
    case 'confirm-published':
      return confirmPublished(context);
    case 'reapply':
      return reapply(request.addon, context);
    case 'backup':
      return requestBackup(context);
    case 'backup-progress':
      return backupProgress(Date.parse(request.requestedAt), context);
    case 'snapshots':
      return listSnapshots(context);
    case 'find-snapshot':
      return findSnapshot(request.to, context);
    case 'preview-restore':
      return previewRestore(request.snapshot, context);
    case 'check-snapshot':
      return checkSnapshot(request.snapshot, context);
    case 'restore':
      return restore(request, context);
    case 'cancel-restore':
      return cancelRestore(context);
    case 'hibernate':
      return hibernate(context);
    case 'wake':
      return wakeCluster(context);
  }
}

/** A failed wake is only logged: the request is already recorded, and the schedule wakes the lane anyway. */
function bestEffortWake({ wake, log }: OperatorClients): Wake {
  return (lane) => wake(lane).catch((error) => log.warn(`the lane was not woken: ${describeError(error)}`, { lane }));
}
