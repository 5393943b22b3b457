/** Muster creates no warm pool, but one can be added by hand. Its instances wait at the launch hook to enter it. */
import type { AutoScaling, Group, Instance } from '../../clients/aws/auto-scaling.ts';
import { act, CLUSTER, type Plan, waitForSource } from '../../controller/plan.ts';
import { isUnknown, type Observed, observe } from '../../core/observed.ts';
import type { InstanceAction } from '../state/plan.ts';

export function observeWarmPools(autoScaling: AutoScaling, groups: readonly Group[]): Promise<Observed<Instance[]>> {
  const pooled = groups.filter(({ hasWarmPool }) => hasWarmPool);
  return observe('Auto Scaling', async () => (await Promise.all(pooled.map(autoScaling.warmPool))).flat());
}

/** If their hooks timed out, they would be replaced endlessly. Each joins at a second hook, as it leaves the pool. */
export function continueIntoWarmPools(pooled: Observed<readonly Instance[]>): Plan<InstanceAction> {
  if (isUnknown(pooled)) return waitForSource(CLUSTER, pooled);
  // An instance that scale-in returns to the pool has this state at its terminate hook too, so this can repeat.
  const release = { kind: 'release-hook', hook: 'launch', result: 'CONTINUE', isRoutine: true } as const;
  return act(
    ...pooled
      .filter(({ state }) => state === 'Warmed:Pending:Wait')
      .map((instance) => ({ ...release, subject: instance.id, instance })),
  );
}
