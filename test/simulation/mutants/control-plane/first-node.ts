import type { Action } from '../../../../shared/controller/plan.ts';
import type { Joiner } from '../../../../shared/nodes/join/actions.ts';
import { CONTROL_PLANE, failing, givenLaunch } from '../../scenarios/support/cluster.ts';
import { inLane, type Mutant } from '../mutant.ts';
import { killControlPlanes } from '../scenarios.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'routes to a machine whose restore can still fail',
    violation: 'was thrown away, though clients could write to it alone',
    alter: inLane('control-plane', (lane) => ({
      async apply(action: Action & { joiner?: Joiner }, context, snapshot) {
        await lane.apply(action, context, snapshot);
        if (action.kind === 'send-restore') await context.targets.register(action.joiner?.record.address ?? '');
      },
    })),
    scenario(simulation) {
      givenLaunch(simulation, CONTROL_PLANE, 1, failing('finish'));
      killControlPlanes(1)(simulation);
    },
  },
];
