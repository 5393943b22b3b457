/** Records that have outlived their use. */

import { act, combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import { HOUR } from '../../../shared/core/clock.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { Notice } from '../../../shared/store/table/replacements.ts';
import type { ReconcileAction } from '../actions.ts';
import { type Dossier, type Member, machineState, type World } from './world.ts';

const ADVICE_HOLDS_FOR = HOUR;

export function planLeftovers(world: World): Plan<ReconcileAction> {
  return combine([
    ...world.strays.map((stray) => forget(world, stray)),
    ...world.members.map(relisted),
    ...world.members.flatMap((member) => member.notices.map((notice) => passOn(world, member, notice))),
  ]);
}

/** One answer that leaves an instance out could lose it on Standby. */
function forget({ now, spec }: World, stray: Dossier): Step<ReconcileAction> {
  const { id, machine, notices, request, suspicion } = stray;
  if (isUnknown(machine) || stray.replacement?.retreat) return undefined;
  const absence = suspicion?.of === 'absence' ? suspicion : undefined;
  const isForeign = machine !== undefined && machine.cluster !== spec.name && !stray.replacement;
  const hasLasted = absence && now >= absence.since + spec.timers.absenceGrace;
  if (machineState(stray) === 'terminated' || isForeign || hasLasted)
    return act({ kind: 'forget-instance', subject: id, notices, request });
  const seen = { instanceId: id, of: 'absence', since: now, seenAt: now } as const;
  return absence ? undefined : act({ kind: 'suspect', subject: id, suspicion: seen, isRoutine: true });
}

/** A worker's suspicion is the health check's to clear. */
function relisted({ id, instance, suspicion }: Member): Step<ReconcileAction> {
  return suspicion && instance.role !== 'worker' ? act({ kind: 'clear-suspicion', subject: id }) : undefined;
}

function passOn({ now }: World, { id, instance }: Member, notice: Notice): Step<ReconcileAction> {
  if (notice.isClosed) return act({ kind: 'drop-notice', subject: id, notice });
  if (instance.role === 'control-plane') {
    return act({ kind: isTerminating(instance) ? 'drop-notice' : 'forward-notice', subject: id, notice });
  }
  const isStale = notice.kind === 'rebalance' && now >= notice.at + ADVICE_HOLDS_FOR;
  return isStale ? act({ kind: 'drop-notice', subject: id, notice }) : undefined;
}
