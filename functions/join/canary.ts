/** Which launching worker tries its group's candidate revision. */

import { surplusLaunches } from '../../shared/nodes/join/surplus.ts';
import type { Occasion } from '../../shared/nodes/rollout/stable.ts';
import { isAtHook, isLaunching, isTerminating } from '../../shared/nodes/state/lifecycle-state.ts';
import type { JoinRecord } from '../../shared/store/table/lifecycle.ts';
import type { WorkerArrivals } from './observe.ts';

/** Launches are alike, so the first in line is the canary, whichever was launched for the rollout. */
export function occasionsIn(world: WorkerArrivals): (record: JoinRecord) => Occasion {
  const surplus = surplusLaunches(world);
  const canaries = new Map<string, string | undefined>();
  for (const [group, arrivals] of Map.groupBy(world.arrivals, ({ record }) => record?.group ?? '')) {
    const wanted = world.revisions.get(group)?.wanted.id;
    const launching = arrivals.filter(({ id, instance }) => isAtHook(instance, 'launch') && !surplus.has(id));
    const isTaken = arrivals.some(({ record }) => record?.deadline !== undefined && record.revision === wanted);
    canaries.set(group, isTaken ? undefined : launching.find(({ record }) => record?.deadline === undefined)?.id);
  }
  return ({ instanceId, group }) => {
    const { instances = [] } = world.groups.find(({ name }) => name === group) ?? {};
    const isEmpty = instances.every((each) => isLaunching(each) || isTerminating(each));
    return { mayBeCanary: canaries.get(group) === instanceId, isCanaryDue: isEmpty || world.rolling.includes(group) };
  };
}
