/** How the machines that boot during a storm differ from sound ones. */
import { type Stage, USUAL_TIMES } from '../../../lab/scripted/profile.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { NOBODY } from '../kubernetes/signing-requests.ts';
import type { Simulation } from '../simulation.ts';
import { cluster, stateOf } from '../world/actual-state.ts';
import type { Nature } from '../world/hosts.ts';
import type { Dice } from '../world/rng.ts';
import { canLose } from './operations/control-plane.ts';

const WORKER_STAGES: Stage[] = ['prepare', 'preflight', 'finish', 'finish'];
const CONTROL_PLANE_STAGES: Stage[] = ['prepare', 'preflight', 'start-etcd', 'promote', 'start-api', 'finish'];

export function randomNature(simulation: Simulation, dice: Dice, { id, group }: { id: string; group: string }): Nature {
  const isWorker = group !== CONTROL_PLANE_GROUP;
  const weak = dice.pick(isWorker ? WORKER_STAGES : CONTROL_PLANE_STAGES);
  const slowness = dice.between(2, 12);
  const failures = dice.between(1, 3);
  // Where Ready is waived, a Node that never turns Ready would enter service, and need repair.
  const mayNeverBeReady = isWorker && simulation.spec.network !== undefined;

  switch (dice.between(0, 24)) {
    case 0:
    case 1:
    case 2:
      return { temperament: (stage, attempt) => (stage === weak && attempt <= failures ? 'fails' : undefined) };
    case 3:
      return { temperament: (stage) => (stage === weak ? Number.POSITIVE_INFINITY : undefined) };
    case 4:
      return { temperament: (stage) => (stage === 'ready' && mayNeverBeReady ? 'fails' : undefined) };
    case 5:
      return { posesAs: NOBODY };
    case 6:
      if (cluster(simulation)) simulation.plantForeignNode(id);
      return {};
    case 7:
    case 8:
    case 9:
    case 10:
      return { temperament: (stage) => USUAL_TIMES[stage] * (stage === 'boot' ? 2 : slowness) };
    case 11:
    case 12:
    case 13:
      return { temperament: (stage) => (stage === weak ? strike(simulation, dice, id, isWorker) : undefined) };
    default:
      return {};
  }
}

/** A join's steps are too short for chance alone to end a machine in the middle of one. */
function strike(simulation: Simulation, dice: Dice, id: string, isWorker: boolean): number {
  simulation.clock.after(dice.between(0, 2 * SECOND), () => {
    if (stateOf(simulation, id)?.startsWith('Terminating') !== false) return;
    if (dice.chance(0.6)) simulation.terminate(id);
    else if (isWorker || canLose(simulation, id)) simulation.kill(id);
  });
  return dice.between(0, 5 * SECOND);
}
