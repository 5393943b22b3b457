import type { Action } from '../../../../shared/controller/plan.ts';
import type { StateRecord } from '../../../../shared/store/table/control-plane.ts';
import { inLane, type Mutant } from '../mutant.ts';
import { terminateControlPlane } from '../scenarios.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'records a deadline for the shutdown that has passed already',
    violation: 'was removed while its API server ran',
    alter: inLane('control-plane', (lane) => ({
      apply(action: Action & { stateRecord?: StateRecord }, context, snapshot) {
        const { stateRecord } = action;
        const expired = stateRecord?.about === 'shutdown' && { stateRecord: { ...stateRecord, deadline: 0 } };
        return lane.apply({ ...action, ...expired }, context, snapshot);
      },
    })),
    scenario: terminateControlPlane,
  },
];
