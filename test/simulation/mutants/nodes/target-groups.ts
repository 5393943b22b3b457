import { MINUTE } from '../../../../shared/core/clock.ts';
import { replace } from '../../operator.ts';
import { firstInService, WORKERS } from '../../scenarios/support/cluster.ts';
import { joinTargetGroup } from '../../world/aws/service-load-balancer.ts';
import { type Mutant, withSnapshot } from '../mutant.ts';

export const MUTANTS: Mutant[] = [
  {
    flaw: 'treats every target as healthy',
    violation: 'was drained before its successor was a healthy target',
    shape: { workers: 1 },
    alter: withSnapshot('reconcile', (world) => ({
      ...world,
      // The real lane has not read the pods of a worker that it would not drain.
      workers: world.workers.map((each) => ({ ...each, pods: [] })),
      targets: new Map(
        [...world.targets].map(([arn, all]) => [arn, all.map((each) => ({ ...each, state: 'healthy' }))]),
      ),
    })),
    async scenario(simulation) {
      joinTargetGroup(simulation);
      await simulation.runFor(MINUTE);
      replace(simulation, firstInService(simulation, WORKERS));
    },
  },
];
