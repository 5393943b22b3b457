import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { deploy } from '../deploys.ts';
import { inService } from '../world/actual-state.ts';
import { aCluster, anAccount, CONTROL_PLANE, recordCalls, WORKERS } from './support/cluster.ts';

describe('teardown', () => {
  it('takes protection off and releases every hook, without a drain', async () => {
    const simulation = await aCluster({ controlPlanes: 3, workers: 2 });
    simulation.cluster.controllers.deploy({ name: 'db', replicas: 2, budgets: [2] });
    await simulation.runFor(10 * SECOND);
    const patches = recordCalls(simulation, 'kubernetes.patchNode');
    await simulation.tearDown('DELETE_IN_PROGRESS', 30 * SECOND);
    expect(patches).toEqual([]);
  });

  it.each([
    ['has not been made yet', 0, { extra: { minSize: 1, maxSize: 1 } }],
    ['has not been removed yet', 15, {}],
  ])('follows a deploy whose group %s', async (_, seconds, nodeGroups) => {
    const simulation = await aCluster({ workers: 1 });
    simulation.cluster.controllers.deploy({ name: 'db', replicas: 1, budgets: [1] });
    deploy(simulation, { nodeGroups });
    await simulation.runFor(seconds * SECOND);
    await simulation.tearDown('DELETE_IN_PROGRESS', 2 * MINUTE);
  });

  it('needs no event', async () => {
    const simulation = await aCluster({ controlPlanes: 3, workers: 2 });
    await simulation.runFor(5 * MINUTE);
    simulation.cloud.faults.add({ kind: 'drop-events' });
    await simulation.tearDown('DELETE_IN_PROGRESS', 2 * MINUTE);
  });

  it.each([2, 10, 26, 33, 40, 49, 58])(
    'empties the groups of a creation that rolls back after %i s',
    async (seconds) => {
      const simulation = anAccount({ controlPlanes: 3 }).create(2);
      await simulation.runFor(seconds * SECOND);
      await simulation.tearDown('ROLLBACK_IN_PROGRESS', MINUTE);
    },
  );

  it('is not inferred from a deletion that is cancelled before it reaches the groups', async () => {
    const simulation = await aCluster({ controlPlanes: 3, workers: 2 });
    simulation.scale(3);
    simulation.enterStackStatus('DELETE_IN_PROGRESS');
    await simulation.runFor(3 * MINUTE);
    expect(inService(simulation, WORKERS)).toHaveLength(3);

    simulation.enterStackStatus('UPDATE_COMPLETE');
    await simulation.runFor(2 * MINUTE);
    expect(simulation.cloud.autoScaling.group(CONTROL_PLANE).instances).toMatchObject(
      Array(3).fill({ isProtected: true }),
    );
  });

  it('is not inferred from a group that somebody emptied by hand', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    simulation.cloud.autoScaling.emptyGroup(CONTROL_PLANE);
    await simulation.runFor(10 * MINUTE);
    expect(inService(simulation, CONTROL_PLANE)).toHaveLength(3);
  });
});
