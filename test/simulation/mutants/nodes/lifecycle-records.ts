import type { Action } from '../../../../shared/controller/plan.ts';
import { type JoinRecord, putRecord } from '../../../../shared/store/table/lifecycle.ts';
import { inLane, type Mutant } from '../mutant.ts';
import { addWorker } from '../scenarios.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: "writes a join's record once more after closing it",
    violation: 'was taken up again after its end',
    alter: inLane('join', (lane) => ({
      async apply(action: Action & { record?: JoinRecord }, context, snapshot) {
        await lane.apply(action, context, snapshot);
        if (action.kind === 'continue-launch' && action.record) await context.save(putRecord(action.record));
      },
    })),
    scenario: addWorker,
  },
];
