/** What people, autoscalers and bad luck do to workers. */
import type { GroupSettings } from '../../../../shared/spec/schema/settings.ts';
import { instances } from '../../world/actual-state.ts';
import type { Dice } from '../../world/rng.ts';
import { anyStaying, type Operation } from './operation.ts';
import { REPLACEMENT_OPERATIONS } from './replacements.ts';

const scaleWorkers: Operation = (simulation, dice) => {
  const { desired = 0, maxSize = 0 } = simulation.cloud.autoScaling.group('general') ?? {};
  const isLarge = desired > 20;
  simulation.scale(Math.min(isLarge ? dice.between(desired - 20, desired + 20) : dice.between(0, 6), maxSize));
};

const terminateWorker: Operation = (simulation, dice) => {
  const id = anyStaying(simulation, dice, 'general');
  const canShrink = (simulation.cloud.autoScaling.group('general')?.desired ?? 0) > 0;
  if (id) simulation.terminate(id, { shrink: canShrink && dice.chance(0.5) });
};

const killWorker: Operation = (simulation, dice) => {
  const victim = dice.pick(instances(simulation, 'general'));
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

/** A large group replaces more at a time, or its rollout would outlast the seed. */
export function randomGroupSettings(dice: Dice, workers = 0): GroupSettings {
  const atATime = Math.max(1, Math.floor(workers / 5));
  const maxSurge = dice.pick([0, 1, 1, 1, 2]) ?? 1;
  return {
    maxSize: dice.pick(workers > 0 ? [workers, 2 * workers] : [4, 50]),
    maxSurge: maxSurge * atATime,
    maxUnavailable: maxSurge === 0 || dice.chance(0.2) ? atATime : 0,
    forceReplacement: dice.chance(0.5),
    labels: dice.chance(0.5) ? { 'node-role.kubernetes.io/general': '' } : {},
  };
}
