import { MINUTE } from '../../../../shared/core/clock.ts';
import { type Mutant, skipping } from '../mutant.ts';
import { addWorkerWithLateAgent } from '../scenarios.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'sends no heartbeats',
    violation: 'the hook of',
    shape: { settings: { timers: { hookTimeout: '5m' } } },
    alter: skipping('heartbeat'),
    scenario: addWorkerWithLateAgent(6 * MINUTE),
  },
];
