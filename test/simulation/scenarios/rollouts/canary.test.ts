import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deployWorkers } from '../../deploys.ts';
import { roll } from '../../operator.ts';
import { inService } from '../../world/actual-state.ts';
import { failing, givenLaunch, recordCalls, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, isStandby, launches, sizes, survivors, untilHalted, waitsText } from '../support/replacement.ts';

describe('a canary that fails', () => {
  it.each([0, 2])('halts with its reason, and the old spec keeps the nodes (minSize %i of 2)', async (minSize) => {
    const { simulation, ids } = await aBusyCluster({ group: { minSize, maxSurge: 2, maxUnavailable: 1 } });
    const evictions = recordCalls(simulation, 'kubernetes.evict');
    const takeBack = deployWorkers(simulation, BROKEN);
    await untilHalted(simulation);
    const tried = launches(simulation);
    await simulation.runFor(10 * MINUTE);

    expect(waitsText(simulation)).toMatch(
      /^general rollout-halted: .*prepare failed.*commands\.beforeJoin\[0\] failed/,
    );
    expect(waitsText(simulation).match(/beforeJoin/g)).toHaveLength(1);
    expect([launches(simulation), sizes(simulation)]).toEqual([tried, { minSize, desired: 2 }]);
    takeBack();
    await simulation.settle();
    expect([inService(simulation, WORKERS), evictions]).toEqual([ids, []]);
  });

  it('is followed by another on request', async () => {
    const { simulation, ids } = await aBusyCluster();
    givenLaunch(simulation, WORKERS, 2, failing('prepare'));
    deployWorkers(simulation, { diskSize: 80 });
    await untilHalted(simulation);
    roll(simulation, WORKERS, 'retry');
    await simulation.settle();

    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('is followed by another when a fix is deployed', async () => {
    const { simulation, ids } = await aBusyCluster();
    deployWorkers(simulation, BROKEN);
    await untilHalted(simulation);
    deployWorkers(simulation, { commands: { beforeJoin: ['true'] } });
    await simulation.settle();

    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('to launch at all costs no node either, once the old spec is deployed', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { minSize: 2 } });
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    const takeBack = deployWorkers(simulation, { diskSize: 80 });
    await simulation.runFor(2 * MINUTE);
    expect(isStandby(simulation)).toBe(true);
    takeBack();
    simulation.cloud.faults.clear('no-capacity');
    await simulation.settle();

    expect(inService(simulation, WORKERS)).toEqual(ids);
  });
});
