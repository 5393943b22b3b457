import { MINUTE } from '../../../shared/core/clock.ts';
import { inLane, type Mutant } from './mutant.ts';
import { addWorkerWithLateAgent } from './scenarios.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'reports no waits',
    violation: 'waits, and no report says why',
    alter: inLane('join', (lane) => ({ plan: (snapshot) => ({ ...lane.plan(snapshot), waits: [] }) })),
    scenario: addWorkerWithLateAgent(7 * MINUTE),
  },
];
