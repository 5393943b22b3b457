/** Deletes records that are no longer needed, and forwards notices about control-plane nodes to their lane. */
import { act, combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { HOUR } from '../../../shared/core/clock.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { Notice } from '../../../shared/store/table/replacements.ts';
import type { ReconcileAction } from '../actions.ts';
import { type GroupMember, type InstanceRecords, machineState, type World } from './world.ts';

const REBALANCE_NOTICE_LIFETIME = HOUR;

export function planStaleRecords(world: World): Plan<ReconcileAction> {
  return combine([
    ...world.unlistedInstances.map((stray) => deleteIfGone(world, stray)),
    ...world.members.map(clearAbsence),
    ...world.members.flatMap((member) => member.notices.map((notice) => forwardOrDropNotice(world, member, notice))),
  ]);
}

/** Waits for `absenceGrace`, or one answer that leaves an instance out could strand it on Standby. */
function deleteIfGone({ now, spec }: World, stray: InstanceRecords): Step<ReconcileAction> {
  const { id, machine, notices, request, unhealthy } = stray;
  if (isUnknown(machine) || stray.replacement?.rollback) return undefined;
  const absence = unhealthy?.of === 'absence' ? unhealthy : undefined;
  const isForeign = machine !== undefined && machine.cluster !== spec.name && !stray.replacement;
  const hasLasted = absence && now >= absence.since + spec.timers.absenceGrace;
  if (machineState(stray) === 'terminated' || isForeign || hasLasted)
    return act({ kind: 'delete-records', subject: id, notices, request });
  const seen = { instanceId: id, of: 'absence', since: now, seenAt: now } as const;
  return absence ? undefined : act({ kind: 'record-unhealthy', subject: id, unhealthy: seen, isRoutine: true });
}

/** A worker's unhealthy record is cleared by the health check instead. */
function clearAbsence({ id, instance, unhealthy }: GroupMember): Step<ReconcileAction> {
  return unhealthy && instance.role !== 'worker' ? act({ kind: 'clear-unhealthy', subject: id }) : undefined;
}

function forwardOrDropNotice({ now }: World, { id, instance }: GroupMember, notice: Notice): Step<ReconcileAction> {
  if (notice.isClosed) return act({ kind: 'drop-notice', subject: id, notice });
  if (instance.role === 'control-plane') {
    return act({ kind: isTerminating(instance) ? 'drop-notice' : 'forward-notice', subject: id, notice });
  }
  const isStale = notice.kind === 'rebalance' && now >= notice.at + REBALANCE_NOTICE_LIFETIME;
  return isStale ? act({ kind: 'drop-notice', subject: id, notice }) : undefined;
}
