import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { inService } from '../../world/actual-state.ts';
import { aCluster, anAccount, CONTROL_PLANE, reasonsOf } from '../support/cluster.ts';

describe('while a stack update is in progress', () => {
  it('a cluster that it adds reaches its size, since the update waits for that', async () => {
    const simulation = anAccount({ controlPlanes: 3 });
    simulation.enterStackStatus('UPDATE_IN_PROGRESS');

    await simulation.create(1).runFor(10 * MINUTE);

    expect(inService(simulation, CONTROL_PLANE)).toHaveLength(3);
  });

  it('a new size of an existing cluster is not acted on yet', async () => {
    const simulation = await aCluster({ controlPlanes: 1 });
    simulation.resizeControlPlane(3);

    await simulation.runFor(15 * SECOND);
    expect(simulation.cloud.autoScaling.group(CONTROL_PLANE).desired).toBe(1);
    expect(reasonsOf(simulation, 'cluster')).toEqual(['stack-updating']);
    await simulation.settle();
    expect(inService(simulation, CONTROL_PLANE)).toHaveLength(3);
  });
});
