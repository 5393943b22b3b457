/** Which outdated workers may be replaced now. `replace.ts` does it, as for any other cause. */
import { blockIfPausedOrHeld, mayDisrupt } from '../../../shared/controller/disruption.ts';
import { act, combine, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { type Rollout, whyStackBlocks } from '../../../shared/nodes/rollout/stage.ts';
import type { ReconcileAction } from '../actions.ts';
import { type GroupMember, hasNoNetworkYet, isEstablished, limitsOf, type World } from '../state/world.ts';
import { type Allowance, allowanceOf } from './allowance.ts';
import type { Cause } from './causes.ts';
import { beginRollback } from './rollback.ts';

/** Every worker that could be replaced next. A pass begins as many as their group's limits allow. */
export function dueForRollout(world: Omit<World, 'due'>): Set<string> {
  const groups = [...Map.groupBy(world.workers, ({ group }) => group.name)];
  const isReadyWaived = hasNoNetworkYet(world);
  // A worker that is not Ready could not be drained, and is left to repair.
  const isFit = (worker: GroupMember): boolean =>
    !worker.replacement && (isReadyWaived || worker.node?.isReady === true);
  const due = groups.flatMap(([name, workers]) => {
    const rollout = world.rollouts.get(name);
    const hasRoom = workers[0] && hasRolloutRoom(world, workers[0], allowanceOf(workers, world.unlistedInstances));
    if (!rollout || !mayDisrupt(world, name) || !hasRoom) return [];
    const outdated = workers.filter(({ id }) => rollout.outdated.has(id));
    // One that a person has put on Standby launches no successor, so it cannot be the canary, and goes last.
    const areAllOnStandby = outdated.every(({ instance }) => instance.state === 'Standby');
    return outdated.filter((worker) => (isEstablished(worker) || areAllOnStandby) && isFit(worker));
  });
  return new Set(due.map(({ id }) => id));
}

/** Whether the rollout of this worker's group may begin another replacement. */
export function hasRolloutRoom(
  { rollouts }: Pick<World, 'rollouts'>,
  worker: GroupMember,
  allowance: Allowance,
): boolean {
  const { stage } = rollouts.get(worker.group.name) ?? {};
  const { maxSurge, maxUnavailable } = limitsOf(worker);
  if (allowance.isRollingBack) return false;
  if (stage === 'canary') return allowance.rolling === 0 && allowance.surging < Math.max(maxSurge, 1);
  return stage === 'rolling' && (allowance.surging < maxSurge || allowance.inPlace < maxUnavailable);
}

export function describeRollouts(world: World): Plan<never> {
  const ofWorkers = world.spec.groups.filter(({ role }) => role === 'worker');
  return combine(
    ofWorkers.flatMap(({ name }) => world.rollouts.get(name) ?? []).map((each) => describeRollout(world, each)),
  );
}

function describeRollout(world: World, { group, stage, detail }: Rollout): Step<never> {
  if (stage === 'done') return undefined;
  if (stage === 'halted') return waitFor(group, 'rollout-halted', `its rollout is halted: ${detail}`);
  const paused = blockIfPausedOrHeld(world, { subject: group, what: 'its rollout', group });
  return paused ?? waitFor(group, 'rollout-pending', `rollout: ${detail}`);
}

/** Until its drain begins, a rollout's replacement can still be held up or undone. */
export function recheckRollout(
  world: World,
  worker: GroupMember,
  cause: Cause,
  isRollingBack: boolean,
): Step<ReconcileAction> {
  const { id, group, replacement, drainRequest } = worker;
  if (!cause.isRollout || !replacement || drainRequest) return undefined;
  const { stage, detail } = world.rollouts.get(group.name) ?? {};
  const obstacle =
    whyStackBlocks(world) ??
    (stage === 'waiting' ? detail : undefined) ??
    (isRollingBack ? 'another replacement is being undone' : undefined);
  if (obstacle) return waitFor(id, 'replacement-pending', `${cause.reason}; ${obstacle}`);
  if (replacement.isSurge) return beginRollback(world, worker, replacement);
  return stage === 'canary' || stage === 'halted' ? act({ kind: 'cancel-drain', subject: id }) : undefined;
}
