/** How the machines that boot during a storm differ from healthy ones. */
import { DEFAULT_TIMES, type Stage } from '../../../lab/scripted/profile.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { UNKNOWN_INSTANCE } from '../kubernetes/signing-requests.ts';
import type { Simulation } from '../simulation.ts';
import { cluster, stateOf } from '../world/actual-state.ts';
import type { HostProfile } from '../world/hosts.ts';
import type { Rng } from '../world/rng.ts';
import { canLose } from './operations/control-plane.ts';

const WORKER_STAGES: Stage[] = ['prepare', 'preflight', 'finish', 'finish'];
const CONTROL_PLANE_STAGES: Stage[] = ['prepare', 'preflight', 'start-etcd', 'promote', 'start-api', 'finish'];

export function randomProfile(
  simulation: Simulation,
  rng: Rng,
  { id, group }: { id: string; group: string },
): HostProfile {
  const isWorker = group !== CONTROL_PLANE_GROUP;
  const weak = rng.pick(isWorker ? WORKER_STAGES : CONTROL_PLANE_STAGES);
  const slowness = rng.between(2, 12);
  const failures = rng.between(1, 3);
  // Where Ready is waived, a Node that never turns Ready would enter service, and need repair.
  const mayNeverBeReady = isWorker && simulation.spec.network !== undefined;

  switch (rng.between(0, 24)) {
    case 0:
    case 1:
    case 2:
      return { profile: (stage, attempt) => (stage === weak && attempt <= failures ? 'fails' : undefined) };
    case 3:
      return { profile: (stage) => (stage === weak ? Number.POSITIVE_INFINITY : undefined) };
    case 4:
      return { profile: (stage) => (stage === 'ready' && mayNeverBeReady ? 'fails' : undefined) };
    case 5:
      return { impersonates: UNKNOWN_INSTANCE };
    case 6:
      if (cluster(simulation)) simulation.addForeignNode(id);
      return {};
    case 7:
    case 8:
    case 9:
    case 10:
      return { profile: (stage) => DEFAULT_TIMES[stage] * (stage === 'boot' ? 2 : slowness) };
    case 11:
    case 12:
    case 13:
      return { profile: (stage) => (stage === weak ? trigger(simulation, rng, id, isWorker) : undefined) };
    default:
      return {};
  }
}

/** A join's steps are too short for chance alone to end a machine in the middle of one. */
function trigger(simulation: Simulation, rng: Rng, id: string, isWorker: boolean): number {
  simulation.clock.after(rng.between(0, 2 * SECOND), () => {
    if (stateOf(simulation, id)?.startsWith('Terminating') !== false) return;
    if (rng.chance(0.6)) simulation.terminate(id);
    else if (isWorker || canLose(simulation, id)) simulation.kill(id);
  });
  return rng.between(0, 5 * SECOND);
}
