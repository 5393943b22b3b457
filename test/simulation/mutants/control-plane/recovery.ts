import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { restore } from '../../operator.ts';
import { CONTROL_PLANE, launched } from '../../scenarios/support/cluster.ts';
import type { Simulation } from '../../simulation.ts';
import { type Mutant, withSnapshot, withSpec } from '../mutant.ts';
import { killControlPlanes } from '../scenarios.ts';

export const RESTORING_WITHOUT_HALTING: Mutant = {
  flaw: 'restores without halting the old control plane',
  violation: 'could still serve the old one',
  alter: withSnapshot('control-plane', (world) => {
    const former = world.init?.recovery?.former ?? [];
    const halted = former.map((instanceId) => ({ about: 'survivor', instanceId, attempt: 1, isHalted: true }));
    return { ...world, stateRecords: [...halted, ...world.stateRecords] };
  }),
  scenario(simulation) {
    simulation.mayLoseQuorum = true;
    restore(simulation);
  },
};

const overlookingSurvivors = withSnapshot('control-plane', (world) => ({
  ...world,
  stateRecords: world.stateRecords.map((memory) => ({ ...memory, data: undefined })),
}));

async function writeAndLoseTwo(simulation: Simulation): Promise<void> {
  simulation.cluster.controllers.deploy({ name: 'agent', replicas: 'daemon' });
  await simulation.runFor(5 * SECOND);
  killControlPlanes(2)(simulation);
}

export const MUTANTS: Mutant[] = [
  {
    flaw: 'takes a machine that is stopped for terminated',
    violation: 'a recovery began while',
    alter: {
      clients: (clients) => ({
        ...clients,
        ec2: {
          ...clients.ec2,
          machines: async (ids) =>
            (await clients.ec2.machines(ids)).map((each) =>
              each.state === 'stopped' ? { ...each, state: 'terminated' } : each,
            ),
        },
      }),
    },
    scenario(simulation) {
      simulation.mayLoseQuorum = true;
      simulation.cloud.ec2.stop(launched(simulation, CONTROL_PLANE).id);
    },
  },
  {
    flaw: 'ignores recovery: manual',
    violation: 'a recovery began that nobody asked for',
    shape: { settings: { recovery: 'manual' } },
    alter: withSpec(() => ({ recovery: 'automatic' })),
    async scenario(simulation) {
      killControlPlanes(1)(simulation);
      await simulation.runFor(MINUTE);
      restore(simulation);
    },
  },
  RESTORING_WITHOUT_HALTING,
  {
    flaw: "ignores a survivor's data",
    violation: 'restored less than could have been saved',
    shape: { controlPlanes: 3, hasEtcdVolumes: false },
    alter: overlookingSurvivors,
    scenario: writeAndLoseTwo,
  },
  {
    flaw: "ignores a survivor's data while an old snapshot is corrupt",
    violation: 'restored less than could have been saved',
    shape: { controlPlanes: 3, hasEtcdVolumes: false },
    alter: overlookingSurvivors,
    scenario(simulation) {
      Object.assign(simulation.bucket.newestFirst().at(-1) ?? {}, { isCorrupt: true });
      return writeAndLoseTwo(simulation);
    },
  },
];
