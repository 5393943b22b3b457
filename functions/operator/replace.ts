import type { Result } from '../../shared/api/operator.ts';
import { pauseStatus } from '../../shared/api/presentation.ts';
import { Refusal } from '../../shared/api/refusal.ts';
import { type LaneName, ROLES, type Role } from '../../shared/core/names.ts';
import { ifUnchanged } from '../../shared/store/collection.ts';
import { pauseOn, pauses } from '../../shared/store/table/pauses.ts';
import { replaceRequests } from '../../shared/store/table/requests.ts';
import type { Context } from './context.ts';

const TOO_LATE = {
  worker: 'its drain has begun ("muster pause" stops that until you resume)',
  'control-plane': "etcd's membership is being changed for it",
};

export async function replace(instanceId: string, context: Context): Promise<Result<'replace'>> {
  const { spec, table, clock, autoScaling, wake, commit, by } = context;
  const [groups, allPauses] = await Promise.all([autoScaling.groups(spec.name), pauses.list(table)]);
  const instance = groups.flatMap(({ instances }) => instances).find(({ id }) => id === instanceId);
  if (!instance) throw new Refusal(`${instanceId} is in no group of ${spec.name}: "muster status" lists its instances`);
  const { state, role, group } = instance;
  if (state !== 'InService' && !(role === 'worker' && state === 'Standby')) {
    throw new Refusal(`${instanceId} is ${state}, and only an instance that is in service can be replaced`);
  }
  const before = await replaceRequests(role).get(table, instanceId);
  const write = replaceRequests(role).put(instanceId, before ?? { instanceId, group, at: clock.now(), by });
  await commit(before ? ifUnchanged(before, write) : write, instanceId);
  await wake(laneOf(role));
  const pause = pauseOn(allPauses, group);
  return { instanceId, group, heldBy: pause && pauseStatus(pause) };
}

/** The lane marks a request as committed before any irreversible step, so exactly one of the two writes wins. */
export async function cancelReplace(instanceId: string, context: Context): Promise<Result<'cancel-replace'>> {
  const { table, wake, commit } = context;
  for (const role of ROLES) {
    const request = await replaceRequests(role).get(table, instanceId);
    if (!request) continue;
    if (request.isCommitted)
      throw new Refusal(`it is too late to cancel the replacement of ${instanceId}: ${TOO_LATE[role]}`);
    await commit(ifUnchanged(request, replaceRequests(role).remove(instanceId)), instanceId);
    await wake(laneOf(role));
    return { instanceId, group: request.group };
  }
  throw new Refusal(
    `there is no request to replace ${instanceId}, or it is too late and the instance is leaving: see "muster explain ${instanceId}"`,
  );
}

function laneOf(role: Role): LaneName {
  return role === 'control-plane' ? 'control-plane' : 'reconcile';
}
