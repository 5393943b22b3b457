/** Muster makes no warm pool, but one can be attached by hand. Its instances wait at the launch hook on their way in. */
import type { AutoScaling, Group, Instance } from '../../clients/aws/auto-scaling.ts';
import { act, CLUSTER, type Plan, waitForSource } from '../../controller/plan.ts';
import { isUnknown, type Observed, observe } from '../../core/observed.ts';
import type { InstanceAction } from '../state/plan.ts';

export function observeWarmPools(autoScaling: AutoScaling, groups: readonly Group[]): Promise<Observed<Instance[]>> {
  const pooled = groups.filter(({ hasWarmPool }) => hasWarmPool);
  return observe('Auto Scaling', async () => (await Promise.all(pooled.map(autoScaling.warmPool))).flat());
}

/** Left to time out, each would be replaced for ever. It joins when it leaves the pool, and waits at the hook again. */
export function continueIntoWarmPools(pooled: Observed<readonly Instance[]>): Plan<InstanceAction> {
  if (isUnknown(pooled)) return waitForSource(CLUSTER, pooled);
  // One that a scale-in returns to the pool is in the same state at its terminate hook, and stays so.
  const release = { kind: 'release-hook', hook: 'launch', result: 'CONTINUE', isRoutine: true } as const;
  return act(
    ...pooled
      .filter(({ state }) => state === 'Warmed:Pending:Wait')
      .map((instance) => ({ ...release, subject: instance.id, instance })),
  );
}
