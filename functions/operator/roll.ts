import type { OperatorRequest, Result } from '../../shared/api/operator.ts';
import { pauseStatus } from '../../shared/api/presentation.ts';
import { CONTROL_PLANE_GROUP } from '../../shared/core/names.ts';
import { ifUnchanged } from '../../shared/store/collection.ts';
import { pauseOn, pauses } from '../../shared/store/table/pauses.ts';
import { rollRequests } from '../../shared/store/table/requests.ts';
import type { Context } from './context.ts';
import { requireGroup } from './pauses.ts';

export async function roll(request: OperatorRequest & { ask: 'roll' }, context: Context): Promise<Result<'roll'>> {
  const { group, step } = request;
  const { table, clock, wake, commit } = context;
  requireGroup(group, context);
  const [before, allPauses] = await Promise.all([rollRequests.get(table, group), pauses.list(table)]);
  const change = { begin: { at: clock.now() }, retry: { retriedAt: clock.now() }, cancel: { at: undefined } }[step];
  const write = rollRequests.put(group, { ...before, group, ...change });
  await commit(before ? ifUnchanged(before, write) : write, group);
  await wake(group === CONTROL_PLANE_GROUP ? 'control-plane' : 'reconcile');
  const pause = pauseOn(allPauses, group);
  return { group, step, heldBy: pause && pauseStatus(pause) };
}
