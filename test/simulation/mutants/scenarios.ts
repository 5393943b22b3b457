/** Scenarios that the mutants of several checks share. */
import { SECOND } from '../../../shared/core/clock.ts';
import type { Workload } from '../kubernetes/controllers.ts';
import { CONTROL_PLANE, firstInService, launched, WORKERS } from '../scenarios/support/cluster.ts';
import type { Simulation } from '../simulation.ts';

export const addWorker = (simulation: Simulation) => simulation.scale(1);

export const terminateControlPlane = (simulation: Simulation) =>
  simulation.terminate(firstInService(simulation, CONTROL_PLANE));

export function drainWorkerWith(workload: Workload) {
  return async (simulation: Simulation) => {
    simulation.cluster.controllers.deploy(workload);
    await simulation.runFor(5 * SECOND);
    simulation.terminate(firstInService(simulation, WORKERS));
  };
}

export function killControlPlanes(count: number) {
  return (simulation: Simulation) => {
    simulation.mayLoseQuorum = true;
    for (let index = 0; index < count; index++) simulation.kill(launched(simulation, CONTROL_PLANE, index).id);
  };
}

export function addWorkerWithLateAgent(delay: number) {
  return async (simulation: Simulation) => {
    simulation.cloud.faults.add({ kind: 'slow-agent', delay });
    simulation.scale(1);
  };
}
