/** How the machines and AWS get to where each fixture was taken. Nothing here looks at what Muster stores. */
import type { Stage } from '../../../lab/scripted/profile.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import type { Workload } from '../kubernetes/controllers.ts';
import { CONTROL_PLANE, WORKERS } from '../scenarios/support/cluster.ts';
import { setCordon } from '../scenarios/support/drain.ts';
import type { Simulation } from '../simulation.ts';
import { inService } from '../world/actual-state.ts';
import { aChart, aManifest, declareAddons } from '../world/addons.ts';
import { identifiersIn } from './identifiers.ts';

export interface Checkpoint {
  /** It takes a minute, so that its script is still running when the release changes. */
  readonly slowStage?: Stage;
  begin(simulation: Simulation): void;
  isReached(simulation: Simulation): boolean;
}

/** Its budget allows no disruption. */
const DB: Workload = { name: 'db', replicas: 2, budgets: [2], gracePeriod: 5 * SECOND };
const SINGLE: Workload = { name: 'single', replicas: 1, annotations: { 'muster/surge-before-drain': 'true' } };

const isRunning = (script: string) => (simulation: Simulation) =>
  [...simulation.hosts.all.values()].some(({ machine }) =>
    machine.runs.some((run) => run.script === script && !run.result),
  );

const worker = (simulation: Simulation, index: number) => identifiersIn(simulation)[`${WORKERS} ${index} id`] ?? '';

function killControlPlanes(simulation: Simulation, ...indexes: number[]): void {
  simulation.mayLoseQuorum = true;
  const ids = identifiersIn(simulation);
  for (const index of indexes) simulation.kill(ids[`${CONTROL_PLANE} ${index} id`] ?? '');
}

export const CHECKPOINTS = {
  settled: { begin: () => {}, isReached: () => true },
  'worker-join': { slowStage: 'preflight', begin: (simulation) => simulation.scale(3), isReached: isRunning('join') },
  'control-plane-join': {
    slowStage: 'preflight',
    begin: (simulation) => killControlPlanes(simulation, 2),
    isReached: isRunning('join'),
  },
  drain: {
    begin: (simulation) => simulation.terminate(worker(simulation, 0), { shrink: true }),
    isReached: () => true,
  },
  rollout: {
    begin: (simulation) =>
      simulation.cloud.autoScaling.enterStandby(WORKERS, [worker(simulation, 0)], { shrink: false }),
    isReached: (simulation) => inService(simulation, WORKERS).length === 2,
  },
  salvage: {
    slowStage: 'salvage',
    begin: (simulation) => killControlPlanes(simulation, 1, 2),
    isReached: isRunning('salvage'),
  },
  restore: {
    slowStage: 'start-etcd',
    begin: (simulation) => killControlPlanes(simulation, 0, 1, 2),
    isReached: isRunning('restore'),
  },
} satisfies Record<string, Checkpoint>;

export type CheckpointName = keyof typeof CHECKPOINTS;

/** Creates the cluster that every moment starts from, and ends at a fixed time. Returns a function that slows a stage. */
export async function createBaseCluster(simulation: Simulation): Promise<(stage?: Stage) => void> {
  const end = simulation.clock.now() + 8 * MINUTE;
  let slowStage: Stage | undefined;
  simulation.hosts.profileOf = () => ({ profile: (stage) => (stage === slowStage ? MINUTE : undefined) });
  declareAddons(simulation, { web: aChart('web'), team: aManifest('team') });
  await simulation.create(2).settle();
  setCordon(simulation, worker(simulation, 1), true);
  simulation.cluster.controllers.deploy(SINGLE);
  await simulation.runFor(SECOND);
  setCordon(simulation, worker(simulation, 1), false);
  simulation.cluster.controllers.deploy(DB);
  await simulation.runFor(end - simulation.clock.now());
  return (stage) => {
    slowStage = stage;
  };
}
