/** Manual changes, scaling and failures that affect workers. */
import type { GroupSettings } from '../../../../shared/spec/schema/settings.ts';
import { instances } from '../../world/actual-state.ts';
import type { Rng } from '../../world/rng.ts';
import { type Operation, pickNonTerminating } from './operation.ts';
import { REPLACEMENT_OPERATIONS } from './replacements.ts';

const scaleWorkers: Operation = (simulation, rng) => {
  const { desired = 0, maxSize = 0 } = simulation.cloud.autoScaling.group('general') ?? {};
  const isLarge = desired > 20;
  simulation.scale(Math.min(isLarge ? rng.between(desired - 20, desired + 20) : rng.between(0, 6), maxSize));
};

const terminateWorker: Operation = (simulation, rng) => {
  const id = pickNonTerminating(simulation, rng, 'general');
  const canShrink = (simulation.cloud.autoScaling.group('general')?.desired ?? 0) > 0;
  if (id) simulation.terminate(id, { shrink: canShrink && rng.chance(0.5) });
};

const killWorker: Operation = (simulation, rng) => {
  const victim = rng.pick(instances(simulation, 'general'));
  if (victim) simulation.kill(victim.id);
};

const attachWorker: Operation = ({ cloud, timeline }) => {
  const { desired = 0, maxSize = 0 } = cloud.autoScaling.group('general') ?? {};
  if (desired < maxSize && !cloud.faults.has('no-capacity'))
    timeline.note('operator', `attaches ${cloud.autoScaling.attachInstance('general')}`);
};

/** Those listed twice happen twice as often. */
export const WORKER_OPERATIONS: readonly Operation[] = [
  scaleWorkers,
  scaleWorkers,
  scaleWorkers,
  terminateWorker,
  terminateWorker,
  killWorker,
  attachWorker,
  ...REPLACEMENT_OPERATIONS,
];

/** They are drawn apart from the other settings, and take the place of the numbers. */
export function randomPercentages(rng: Rng): GroupSettings {
  const maxSurge = rng.pick(['0%', '20%', '34%', '100%']);
  return { maxSurge, maxUnavailable: maxSurge === '0%' || rng.chance(0.3) ? rng.pick(['20%', '50%']) : 0 };
}

/** A large group replaces more at a time, or its rollout would outlast the seed. */
export function randomGroupSettings(rng: Rng, workers = 0): GroupSettings {
  const atATime = Math.max(1, Math.floor(workers / 5));
  const maxSurge = rng.pick([0, 1, 1, 1, 2]) ?? 1;
  return {
    maxSize: rng.pick(workers > 0 ? [workers, 2 * workers] : [4, 50]),
    maxSurge: maxSurge * atATime,
    maxUnavailable: maxSurge === 0 || rng.chance(0.2) ? atATime : 0,
    forceReplacement: rng.chance(0.5),
    labels: rng.chance(0.5) ? { 'node-role.kubernetes.io/general': '' } : {},
  };
}
