/**
 * Plans every replacement that its group's limits allow. Each worker is planned as if the actions before it had
 * succeeded in taking allowance and had given none back, so the limits hold whichever of them fail.
 */
import { combine, type Plan, type Step } from '../../../shared/controller/plan.ts';
import type { ReconcileAction } from '../actions.ts';
import { byGroup, type GroupMember, type World } from '../state/world.ts';
import { type Allowance, afterDraining, afterRecording, allowanceOf } from './allowance.ts';
import { byUrgency, type Cause, strongestCause } from './causes.ts';
import type { Health } from './health.ts';
import { type Destinations, destinationsAmong, hasVolumes } from './holds.ts';
import { planCase, planWithoutCause } from './replace.ts';

/** What the pass has planned so far in one group. */
interface Tally {
  allowance: Allowance;
  /** A rollback reads and changes the group's size, so it shares a pass with nothing else that uses allowance. */
  planned?: 'rollback' | 'replacements';
}

interface Turn {
  readonly worker: GroupMember;
  readonly cause: Cause;
}

export function planReplacements(world: World, health: Health): Plan<ReconcileAction> {
  const destinations = destinationsAmong(world.workers);
  const tallies = new Map(
    byGroup(world.workers).map((workers): [unknown, Tally] => [
      workers[0]?.group,
      { allowance: allowanceOf(workers, world.unlistedInstances) },
    ]),
  );
  const turns = inTurn(world, health);
  const caused = new Set(turns.map(({ worker }) => worker));
  const others = world.workers.filter((worker) => !caused.has(worker) && !worker.replacement?.rollback);
  const steps = turns.map((turn): Step<ReconcileAction> => {
    const tally = tallies.get(turn.worker.group) as Tally;
    const step = planCase({ world, health, ...turn, allowance: tally.allowance, destinations });
    return step && { ...step, actions: step.actions.filter((action) => admit(action, turn, tally, destinations)) };
  });
  return combine([...others.map((worker) => planWithoutCause(world, health, worker)), ...steps]);
}

/** The workers that have a cause, in the order in which they get allowance. */
export function inTurn(world: World, health: Health): Turn[] {
  const turns = world.workers.flatMap((worker) => {
    const cause = worker.replacement?.rollback ? undefined : strongestCause(world, health, worker);
    return cause ? { worker, cause } : [];
  });
  return turns.sort(
    (a, b) =>
      byUrgency(a.cause, b.cause) ||
      Number(!!a.cause.isRollout) - Number(!!b.cause.isRollout) ||
      // A volume can block a replacement, so nodes without volumes go first.
      Number(hasVolumes(a.worker)) - Number(hasVolumes(b.worker)),
  );
}

/** A request is committed just before its drain, and can then no longer be cancelled. */
export function beginsDrain({ kind }: ReconcileAction): boolean {
  return kind === 'request-drain' || kind === 'commit-replace-request';
}

/** Counts the action against its group, or returns false if it must wait for the next pass, which follows at once. */
function admit(action: ReconcileAction, { worker, cause }: Turn, tally: Tally, destinations: Destinations): boolean {
  if (action.kind === 'roll-back') {
    if (tally.planned) return false;
    tally.planned = 'rollback';
    return true;
  }
  if (action.kind !== 'record-replacement' && !beginsDrain(action)) return true;
  const isUrgent = cause.urgency === 'urgent';
  if (!isUrgent && tally.planned === 'rollback') return false;
  if (!isUrgent) tally.planned = 'replacements';
  if (action.kind === 'record-replacement')
    tally.allowance = afterRecording(tally.allowance, worker, action.replacement);
  // An urgent replacement is as good as drained once it is recorded.
  if (isUrgent || beginsDrain(action)) {
    tally.allowance = afterDraining(tally.allowance, worker);
    destinations.remove(worker);
  }
  return true;
}
