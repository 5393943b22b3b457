import { act, combine, type Plan, reportRefusal, type Step, waitFor, waitForSource } from '../../controller/plan.ts';
import { isUnknown } from '../../core/observed.ts';
import { type LeaveRecord, noted } from '../../store/table/lifecycle.ts';
import { isTerminated } from '../state/cluster-state.ts';
import { isAtHook, isTerminating } from '../state/lifecycle-state.ts';
import { keepingHookAlive, releaseHook, record as save } from '../state/plan.ts';
import type { LeaveAction } from './actions.ts';
import { reopen } from './cordon.ts';
import { endOf, NEVER } from './deadlines.ts';
import { planDrain } from './drain.ts';
import { announcing, newsOf } from './events.ts';
import type { Allowances } from './pods/budgets.ts';
import { awaitVolumes, releaseRemains } from './volumes.ts';
import type { Departure, LeaveWorld } from './world.ts';

/** What a lane adds to the departure that all instances share. `A` is the lane's own actions. */
export interface LeaveRules<A> {
  beforeDrain?(departure: Departure): Step<A>;
  afterDrain?(departure: Departure): Step<A>;
  /** Runs once the machine is confirmed gone, for as long as it has left anything behind. */
  afterTermination?(departure: Departure): Step<A>;
}

const TERMINATING = 'its group is terminating it';

export function planDepartures<A>(world: LeaveWorld, rules: LeaveRules<A>): Plan<A | LeaveAction> {
  // Where nodes compete for a budget, the one with the least time goes first.
  const dueBy = ({ record }: Departure): number =>
    record?.drain && !record.drain.isPatient ? Math.min(record.drain.deadline, endOf(world, record)) : NEVER;
  const inTurn = world.departures.toSorted((a, b) => (dueBy(a) === dueBy(b) ? 0 : dueBy(a) - dueBy(b)));
  const allowances: Allowances = new Map();
  const steps = inTurn.map((departure) => planDeparture(world, rules, departure, allowances));
  return combine([...steps, reportRefusal('drains', world.budgets, world.volumesInUse, ...world.surges.values())]);
}

function planDeparture<A>(
  world: LeaveWorld,
  rules: LeaveRules<A>,
  departure: Departure,
  allowances: Allowances,
): Step<A | LeaveAction> {
  const { instance, record } = departure;
  if (!record) return departure.hasLeft ? tidyAfterClosing(world, rules, departure) : notice(world, departure);
  const step: Plan<A | LeaveAction> =
    followGroup(world, departure, record) ??
    letGo(world, rules, departure, record, allowances) ??
    awaitTermination(world, departure, record) ??
    clearAway(world, rules, departure) ??
    act({ kind: 'close-leave', subject: departure.id, record, finalizers: finalizersOf(departure) });
  return record.isReleased ? step : keepingHookAlive(world, instance, record, step);
}

function notice(world: LeaveWorld, departure: Departure): Step<LeaveAction> {
  const { now, role } = world;
  const { id, group, instance, machine, condemnation } = departure;
  const start = (text: string, terminatingSince?: number): Plan<LeaveAction> =>
    save({
      kind: 'leave',
      instanceId: id,
      role,
      group,
      heartbeatAt: now,
      timeline: [{ at: now, text }],
      terminatingSince,
    });
  if (instance && isTerminating(instance)) return start(TERMINATING, now);
  if (isTerminated(machine)) return start('it was terminated without warning');
  if (condemnation) return start(`it is to be replaced: ${condemnation.reason}`);
  if (isUnknown(machine)) return waitForSource(id, machine);
  if (instance) return reopen(world, departure);
  return machine === undefined ? start('neither its group nor EC2 knows it') : undefined;
}

/** A group can notice a dead instance, and fire its hook, long after the departure was closed. */
function tidyAfterClosing<A>(world: LeaveWorld, rules: LeaveRules<A>, departure: Departure): Step<A | LeaveAction> {
  const { instance, machine } = departure;
  const isGone = isTerminated(machine) || (machine === undefined && !instance);
  return (instance && releaseHook(instance, 'terminate')) ?? (isGone ? clearAway(world, rules, departure) : undefined);
}

/** A condemned worker is terminated in the end, or reprieved. The record of one that stays goes before its cordon. */
function followGroup({ now, role }: LeaveWorld, departure: Departure, record: LeaveRecord): Step<LeaveAction> {
  const { id, instance, machine, condemnation } = departure;
  if (!instance || record.terminatingSince !== undefined || record.isReleased || isTerminated(machine))
    return undefined;
  if (isTerminating(instance)) return save(noted({ ...record, terminatingSince: now }, now, TERMINATING));
  const isAlive = machine !== undefined && !isUnknown(machine) && machine.state !== 'shutting-down';
  const isReprieved = role === 'worker' && !condemnation && isAlive;
  return isReprieved ? act({ kind: 'forget-leave', subject: id, record }) : undefined;
}

function letGo<A>(
  world: LeaveWorld,
  rules: LeaveRules<A>,
  departure: Departure,
  record: LeaveRecord,
  allowances: Allowances,
): Step<A | LeaveAction> {
  const { now } = world;
  const { id, instance, machine, condemnation } = departure;
  const isWaiting = isAtHook(instance, 'terminate');
  const isListed = instance !== undefined || machine !== undefined;
  if (record.isReleased || !(isWaiting || (condemnation && isListed))) return undefined;
  const release = instance && ({ kind: 'continue-termination', subject: id, instance, record } as const);
  if (isTerminated(machine)) return isWaiting && release ? act(release) : undefined;

  const afterPods = (): Step<A | LeaveAction> =>
    record.isEmptied ? undefined : (awaitVolumes(world, departure, record) ?? rules.afterDrain?.(departure));
  const step =
    rules.beforeDrain?.(departure) ??
    announcing(now, departure, record, planDrain(world, departure, record, allowances) ?? afterPods());
  if (step) return step;
  if (isWaiting && release) {
    return act({ ...release, news: newsOf(now, departure, 'Terminating', 'letting its group terminate it') });
  }
  if (record.isEmptied) return undefined;
  const text = 'emptied, and ready to be terminated';
  const news = newsOf(now, departure, 'Emptied', text);
  return act({ kind: 'report-emptied', subject: id, record: noted({ ...record, isEmptied: true }, now, text), news });
}

/** Only a machine that is gone cannot register its Node again. Absence counts once it has lasted. */
function awaitTermination({ now, spec }: LeaveWorld, departure: Departure, record: LeaveRecord): Step<LeaveAction> {
  const { id, instance, machine } = departure;
  if (isUnknown(machine)) return waitForSource(id, machine);
  if (isTerminated(machine)) return undefined;
  if (machine !== undefined || instance) {
    const isLeaving =
      record.isReleased || record.drain || departure.condemnation || (instance && isTerminating(instance));
    if (!isLeaving && machine?.state === 'running') return act({ kind: 'forget-leave', subject: id, record });
    if (record.absentSince !== undefined) return save({ ...record, absentSince: undefined });
    const emptied = record.isEmptied ? 'it is empty, and ' : '';
    return waitFor(id, 'machine-not-terminated', `${emptied}EC2 reports it as ${machine?.state ?? 'unknown'}`);
  }
  if (record.absentSince === undefined) return save({ ...record, absentSince: now });
  const deadline = record.absentSince + spec.timers.absenceGrace;
  return now >= deadline ? undefined : waitFor(id, 'instance-not-listed', 'EC2 does not know it', deadline);
}

function clearAway<A>(world: LeaveWorld, rules: LeaveRules<A>, departure: Departure): Step<A | LeaveAction> {
  const { id, node, machine, record } = departure;
  const own = rules.afterTermination?.(departure);
  if (own || world.init?.state !== 'done' || node === undefined) return own;
  if (isUnknown(node)) return waitForSource(id, node);
  const release = record && isTerminated(machine) ? releaseRemains(world, departure, node, record) : undefined;
  // Its finalizers are for their owners to remove, and `muster status` names them.
  return release ?? (node.isDeleting ? undefined : act({ kind: 'delete-node', subject: id, node }));
}

function finalizersOf({ node }: Departure): readonly string[] | undefined {
  return isUnknown(node) ? undefined : node?.finalizers;
}
