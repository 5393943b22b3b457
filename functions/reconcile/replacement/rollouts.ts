/** Which outdated workers may be replaced now. `replace.ts` does it, as for any other cause. */

import { blockIfPausedOrHeld, mayDisrupt } from '../../../shared/controller/disruption.ts';
import { act, combine, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { type Rollout, stackObstacle } from '../../../shared/nodes/rollout/stage.ts';
import type { ReconcileAction } from '../actions.ts';
import { hasNoNetworkYet, isEstablished, type Member, type World } from '../state/world.ts';
import { roomIn } from './allowance.ts';
import type { Cause } from './causes.ts';
import { beginRetreat } from './rollback.ts';

/** Every worker that could be next. One of them begins in a pass. */
export function whoseTurn(world: Omit<World, 'due'>): Set<string> {
  const groups = [...Map.groupBy(world.workers, ({ group }) => group.name)];
  const isReadyWaived = hasNoNetworkYet(world);
  // One that is not Ready could not be drained, and is a matter for repair.
  const isFit = (worker: Member): boolean => !worker.replacement && (isReadyWaived || worker.node?.isReady === true);
  const due = groups.flatMap(([name, workers]) => {
    const rollout = world.rollouts.get(name);
    if (!rollout || !mayDisrupt(world, name) || !hasRoom(world, rollout, workers)) return [];
    const outdated = workers.filter(({ id }) => rollout.outdated.has(id));
    // One that a person has put on Standby launches no successor, so it cannot be the canary, and goes last.
    const areAllOnStandby = outdated.every(({ instance }) => instance.state === 'Standby');
    return outdated.filter((worker) => (isEstablished(worker) || areAllOnStandby) && isFit(worker));
  });
  return new Set(due.map(({ id }) => id));
}

function hasRoom({ strays }: Pick<World, 'strays'>, { stage }: Rollout, workers: readonly Member[]): boolean {
  const room = roomIn(workers, strays);
  const { maxSurge = 0, maxUnavailable = 0 } = workers[0]?.settings ?? {};
  if (room.isRetreating) return false;
  if (stage === 'canary') return room.rolling === 0 && room.surging < Math.max(maxSurge, 1);
  return stage === 'rolling' && (room.surging < maxSurge || room.inPlace < maxUnavailable);
}

export function describeRollouts(world: World): Plan<never> {
  const ofWorkers = world.spec.groups.filter(({ role }) => role === 'worker');
  return combine(ofWorkers.flatMap(({ name }) => world.rollouts.get(name) ?? []).map((each) => describe(world, each)));
}

function describe(world: World, { group, stage, detail }: Rollout): Step<never> {
  if (stage === 'done') return undefined;
  if (stage === 'halted') return waitFor(group, 'rollout-halted', `its rollout is halted: ${detail}`);
  const paused = blockIfPausedOrHeld(world, { subject: group, what: 'its rollout', group });
  return paused ?? waitFor(group, 'rollout-pending', `rollout: ${detail}`);
}

/** Until its drain begins, a rollout's replacement can still be held up or undone. */
export function reconsider(world: World, worker: Member, cause: Cause, isRetreating: boolean): Step<ReconcileAction> {
  const { id, group, replacement, condemnation } = worker;
  if (!cause.isRollout || !replacement || condemnation) return undefined;
  const { stage, detail } = world.rollouts.get(group.name) ?? {};
  const obstacle =
    stackObstacle(world) ??
    (stage === 'waiting' ? detail : undefined) ??
    (isRetreating ? 'another replacement is being undone' : undefined);
  if (obstacle) return waitFor(id, 'replacement-pending', `${cause.reason}; ${obstacle}`);
  if (replacement.isSurge) return beginRetreat(world, worker, replacement);
  return stage === 'canary' || stage === 'halted' ? act({ kind: 'call-off', subject: id }) : undefined;
}
