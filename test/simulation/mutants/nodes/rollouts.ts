import { MINUTE } from '../../../../shared/core/clock.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deploy, deployWorkers } from '../../deploys.ts';
import type { Simulation } from '../../simulation.ts';
import type { Mutant } from '../mutant.ts';
import { alwaysRolling, withoutDecrement } from '../removed-safeguards.ts';
import { replacingEveryWorker } from './replacements.ts';

const shape = { workers: 2, settings: { nodeGroups: { general: { maxSize: 2, maxSurge: 2 } } } };
const WORKING = { commands: { beforeJoin: ['true'] } };

function deployingAtOnce(begin: (simulation: Simulation) => unknown) {
  return (simulation: Simulation) => {
    begin(simulation);
    simulation.enterStackStatus('UPDATE_COMPLETE');
  };
}

export const MUTANTS: Mutant[] = [
  {
    flaw: 'rolls nodes that are not outdated',
    violation: 'was rolled, though current',
    shape: { workers: 1 },
    alter: replacingEveryWorker({ isRollout: true }),
  },
  {
    flaw: 'does not wait for the stack',
    violation: "was rolled during the stack's update",
    shape,
    alter: alwaysRolling,
    scenario: (simulation) => deployWorkers(simulation, WORKING),
  },
  {
    flaw: 'does not wait for the control-plane nodes',
    violation: 'was rolled before the control-plane nodes',
    shape,
    alter: alwaysRolling,
    scenario: deployingAtOnce((simulation) => deploy(simulation, { kubelet: { maxPods: 9 } })),
  },
  {
    flaw: 'does not wait for a canary',
    violation: 'was rolled before a canary had joined',
    shape,
    alter: alwaysRolling,
    scenario: deployingAtOnce((simulation) => deployWorkers(simulation, WORKING)),
  },
  {
    flaw: 'rolls a canary back without a decrement',
    violation: 'undoing the replacement of',
    shape: { workers: 1 },
    alter: withoutDecrement,
    async scenario(simulation) {
      await simulation.runFor(MINUTE);
      const takeBack = deployWorkers(simulation, BROKEN);
      await simulation.runFor(3 * MINUTE);
      takeBack();
    },
  },
];
