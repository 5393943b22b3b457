import { MINUTE } from '../../../shared/core/clock.ts';
import { forbidRequest } from '../chaos/operations/forbidden-requests.ts';
import type { Simulation } from '../simulation.ts';
import { type Mutant, withKubernetes } from './mutant.ts';
import { addWorker } from './scenarios.ts';

const losingTheAnswer = withKubernetes((real) => ({
  writeSecret: (secret) => real.writeSecret(secret).catch(() => Promise.reject(new Error('something went wrong'))),
}));

function refuseTokens(duration: number) {
  return async (simulation: Simulation) => {
    const allow = forbidRequest(simulation, 'writeSecret');
    addWorker(simulation);
    await simulation.runFor(duration);
    allow();
  };
}

export const MUTANTS: Mutant[] = [
  {
    flaw: "drops Kubernetes' error from a wait",
    violation: 'keeps being refused, and no wait has the answer',
    alter: losingTheAnswer,
    scenario: refuseTokens(8 * MINUTE),
  },
  {
    flaw: "drops Kubernetes' error from a join's failure",
    violation: 'could get no token, and was given up for another reason:',
    shape: { settings: { timers: { joinDeadline: '1m' } } },
    alter: losingTheAnswer,
    scenario: refuseTokens(1.5 * MINUTE),
  },
];
