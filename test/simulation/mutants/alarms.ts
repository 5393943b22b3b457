import { MINUTE } from '../../../shared/core/clock.ts';
import { inLane, type Mutant } from './mutant.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'gives a wait a deadline that never comes',
    violation: 'for longer than the runbook says, without',
    alter: inLane('join', (lane) => ({
      plan(snapshot) {
        const plan = lane.plan(snapshot);
        const endless = { subject: 'i-0', reason: 'node-not-ready', detail: '', deadline: Number.MAX_VALUE } as const;
        return { ...plan, waits: [endless] };
      },
    })),
    scenario: (simulation) => simulation.runFor(28 * MINUTE),
  },
];
