import { MINUTE } from '../../../../shared/core/clock.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deploy, deployWorkers } from '../../deploys.ts';
import { CONTROL_PLANE, launched } from '../../scenarios/support/cluster.ts';
import type { Simulation } from '../../simulation.ts';
import { type Mutant, skipping, withSnapshot } from '../mutant.ts';

function forgettingStable(lane: 'join' | 'control-plane') {
  return withSnapshot(lane, (world) => ({ ...world, revisions: new Map() }));
}

/** `meanwhile` happens some minutes after the deploy, which is then rolled back. */
function afterDeploying(begin: (simulation: Simulation) => () => void, meanwhile: (simulation: Simulation) => unknown) {
  return async (simulation: Simulation) => {
    await simulation.runFor(3 * MINUTE);
    const takeBack = begin(simulation);
    await simulation.runFor(4 * MINUTE);
    await meanwhile(simulation);
    await simulation.runFor(3 * MINUTE);
    takeBack();
  };
}

export const MUTANTS: Mutant[] = [
  {
    flaw: 'gives a scale-out the settings that failed',
    violation: 'got the settings that failed on',
    shape: { workers: 1 },
    alter: forgettingStable('join'),
    scenario: afterDeploying(
      (simulation) => deployWorkers(simulation, BROKEN),
      (simulation) => simulation.scale(2),
    ),
  },
  {
    flaw: 'tries new settings on many machines at once',
    violation: 'got the settings that are still being tried on',
    shape: { workers: 1 },
    alter: forgettingStable('join'),
    async scenario(simulation) {
      await simulation.runFor(3 * MINUTE);
      deployWorkers(simulation, { commands: { beforeJoin: ['true'] } });
      await simulation.runFor(1000);
      simulation.scale(3);
    },
  },
  {
    flaw: 'restores with the newest settings',
    violation: 'restores with settings that have never worked',
    alter: forgettingStable('control-plane'),
    async scenario(simulation) {
      await simulation.runFor(3 * MINUTE);
      deploy(simulation, { commands: { beforeJoin: ['true'] } });
      simulation.mayLoseQuorum = true;
      simulation.kill(launched(simulation, CONTROL_PLANE).id);
    },
  },
  {
    flaw: 'goes on launching an image that failed',
    violation: 'was launched with the image that failed on',
    shape: { workers: 1, settings: { timers: { joinDeadline: '1m' } } },
    alter: skipping('set-image'),
    scenario: afterDeploying(
      (simulation) => {
        simulation.cloud.faults.add({ kind: 'broken-image', image: 'ami-0badbad0' });
        return deployWorkers(simulation, { imageId: 'ami-0badbad0' });
      },
      async (simulation) => {
        await simulation.runFor(2 * MINUTE);
        simulation.scale(2);
      },
    ),
  },
];
