/** The answers that AWS might give on Standby, other than those that the lab gives by default. */
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deployWorkers } from '../../deploys.ts';
import { pause, replace, roll } from '../../operator.ts';
import { inService, stateOf } from '../../world/actual-state.ts';
import { failNextCall, recordCalls, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, launches, podsOn, states, untilGone, WEB, waitsText } from '../support/replacement.ts';

function sizes(simulation) {
  const { desired, maxSize } = simulation.cloud.autoScaling.group(WORKERS);
  return { desired, maxSize };
}

describe('where an instance on Standby counts towards the maximum', () => {
  async function aFullGroup(group = {}) {
    const cluster = await aBusyCluster({ group: { minSize: 2, ...group } });
    cluster.simulation.cloud.faults.add({ kind: 'standby-fills-maximum' });
    return cluster;
  }

  async function aRaisedMaximum() {
    const { simulation, ids } = await aFullGroup();
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    replace(simulation, ids[0]);
    await simulation.until('the maximum is raised', () => sizes(simulation).maxSize === 3);
    return { simulation, ids };
  }

  it.each([1, 2])('a full group is rolled with a maxSurge of %i, and keeps its sizes', async (maxSurge) => {
    const { simulation, ids } = await aFullGroup({ maxSurge });
    roll(simulation, WORKERS);
    await untilGone(simulation, ...ids);

    expect([launches(simulation), sizes(simulation)]).toEqual([4, { desired: 2, maxSize: 2 }]);
  });

  it('a canary that fails leaves a full group as it was', async () => {
    const { simulation, ids } = await aFullGroup();
    deployWorkers(simulation, BROKEN);
    await simulation.until('the rollout halts', () => waitsText(simulation).includes('rollout-halted'));
    await simulation.runFor(4 * MINUTE);

    expect([inService(simulation, WORKERS), sizes(simulation)]).toEqual([ids, { desired: 2, maxSize: 2 }]);
  });

  it.each(['killed-before', 'killed-after'] as const)('the maximum comes back when the call is %s', async (fate) => {
    const { simulation, ids } = await aRaisedMaximum();
    failNextCall(simulation, 'autoscaling.UpdateAutoScalingGroup', fate);
    simulation.cloud.faults.clear('no-capacity');
    await untilGone(simulation, ids[0]);

    expect(simulation.timeline.lines().join()).toContain(`UpdateAutoScalingGroup: ${fate}`);
    expect(sizes(simulation)).toEqual({ desired: 2, maxSize: 2 });
  });

  it('an autoscaler that takes up the raised maximum does not keep it', async () => {
    const { simulation, ids } = await aRaisedMaximum();
    simulation.scale(3);
    await simulation.runFor(2 * MINUTE);
    expect(sizes(simulation).maxSize).toBe(3);

    simulation.cloud.faults.clear('no-capacity');
    await untilGone(simulation, ids[0]);
    expect(sizes(simulation)).toEqual({ desired: 2, maxSize: 2 });
  });

  it.each([
    ['a deploy', 3, (simulation, maxSize) => deployWorkers(simulation, { maxSize })],
    ['a person', 8, (simulation, maxSize) => simulation.cloud.autoScaling.resize(WORKERS, { maxSize })],
  ])('a maximum that %s sets meanwhile stays', async (_, maxSize, set) => {
    const { simulation, ids } = await aRaisedMaximum();
    set(simulation, maxSize);
    await simulation.runFor(MINUTE);
    simulation.cloud.faults.clear('no-capacity');
    await untilGone(simulation, ids[0]);

    expect(sizes(simulation)).toEqual({ desired: 2, maxSize });
  });
});

it('the maximum is left alone where a full group launches a successor', async () => {
  const { simulation, ids } = await aBusyCluster();
  const updates = recordCalls(simulation, 'autoscaling.UpdateAutoScalingGroup');
  replace(simulation, ids[0]);
  await untilGone(simulation, ids[0]);

  expect(updates).toEqual([]);
});

describe('where an instance on Standby is terminated without its hook', () => {
  it('a rollout drains each node first', async () => {
    const { simulation, ids } = await aBusyCluster();
    simulation.cloud.faults.add({ kind: 'no-hook-after-standby' });
    const evictions = recordCalls(simulation, 'kubernetes.evict');
    const hooks = recordCalls(simulation, 'autoscaling.CompleteLifecycleAction');
    roll(simulation, WORKERS);
    await untilGone(simulation, ...ids);

    expect(new Set(evictions.map(({ args }) => args[0].node))).toEqual(new Set(ids));
    expect(hooks.filter(({ args }) => ids.includes(args[0].InstanceId))).toEqual([]);
  });

  it('it is drained within its budgets though its group is paused and deleted', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 1, workload: { ...WEB, budgets: [4] } });
    simulation.cloud.faults.add({ kind: 'no-hook-after-standby' });
    replace(simulation, ids[0]);
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) === 'Standby');
    pause(simulation, WORKERS);
    simulation.cloud.autoScaling.emptyGroup(WORKERS);
    await simulation.runFor(MINUTE);
    expect([stateOf(simulation, ids[0]), podsOn(simulation, ids[0])]).toEqual(['Standby', 4]);

    const { budgets } = simulation.cluster.store;
    for (const budget of budgets.list()) budgets.remove(budget);
    await simulation.until('the group is empty', () => states(simulation).length === 0, 5 * MINUTE);
  });
});
