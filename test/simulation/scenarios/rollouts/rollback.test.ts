import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deployWorkers } from '../../deploys.ts';
import { pause, resume } from '../../operator.ts';
import { inService, stateOf } from '../../world/actual-state.ts';
import { failNextCall, givenLaunch, taking, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, DB, isStandby, sizes, survivors, untilHalted } from '../support/replacement.ts';

describe('a rollback', () => {
  it.each([
    ['UpdateAutoScalingGroup', 'killed-after'],
    ['ExecutePolicy', 'killed-after'],
    ['ExecutePolicy', 'answer-lost'],
    ['ExitStandby', 'killed-after'],
    ['ExitStandby', 'answer-lost'],
  ] as const)('leaves its group as it was when %s is %s', async (call, fate) => {
    const { simulation, ids } = await aBusyCluster({ group: { minSize: 2 } });
    failNextCall(simulation, `autoscaling.${call}`, fate);
    deployWorkers(simulation, BROKEN);
    await untilHalted(simulation);
    await simulation.runFor(3 * MINUTE);

    expect(simulation.timeline.lines().join()).toContain(`${call}: ${fate}`);
    expect([inService(simulation, WORKERS), sizes(simulation)]).toEqual([ids, { minSize: 2, desired: 2 }]);
  });

  it.each(['killed-after', 'answer-lost'])(
    'leaves its group as it was when abandoning a successor is %s',
    async (fate) => {
      const { simulation, ids } = await aBusyCluster({ group: { minSize: 2 } });
      const end = simulation.wire.intercept(({ name, process }) => {
        if (name !== 'autoscaling.CompleteLifecycleAction' || process.lane !== 'reconcile') return undefined;
        end();
        return fate;
      });
      deployWorkers(simulation, BROKEN);
      await untilHalted(simulation);
      await simulation.runFor(3 * MINUTE);

      expect(simulation.timeline.lines().join()).toContain(`CompleteLifecycleAction: ${fate}`);
      expect([inService(simulation, WORKERS), sizes(simulation)]).toEqual([ids, { minSize: 2, desired: 2 }]);
    },
  );

  it.each(['killed-after', 'answer-lost'])(
    'leaves its group as it was when terminating a successor in service is %s',
    async (fate) => {
      const { simulation, ids } = await aBusyCluster({ workload: DB, group: { minSize: 2 } });
      const takeBack = deployWorkers(simulation, { diskSize: 80 });
      await simulation.until('a worker is on Standby', () => isStandby(simulation));
      pause(simulation, WORKERS);
      await simulation.until('its successor serves', () => inService(simulation, WORKERS).length === 2);
      failNextCall(simulation, 'autoscaling.TerminateInstanceInAutoScalingGroup', fate);
      takeBack();
      resume(simulation, WORKERS);
      await simulation.settle();

      expect(simulation.timeline.lines().join()).toContain(`TerminateInstanceInAutoScalingGroup: ${fate}`);
      expect([inService(simulation, WORKERS), sizes(simulation)]).toEqual([ids, { minSize: 2, desired: 2 }]);
    },
  );

  it.each([
    ['launching', 'CompleteLifecycleAction', 5],
    ['launching', 'ExecutePolicy', 1],
    ['launching', 'ExitStandby', 3],
    ['launching', 'ExitStandby', 5],
    ['in service', 'TerminateInstanceInAutoScalingGroup', 5],
    ['in service', 'ExitStandby', 1],
    ['in service', 'ExitStandby', 5],
  ])('ends at the size that is set, with the successor %s, just before %s: %i', async (state, call, size) => {
    const { simulation } = await aBusyCluster({ workers: 3, group: { minSize: 1, maxSize: 7 } });
    givenLaunch(simulation, WORKERS, 3, taking(state === 'launching' ? 3 * MINUTE : 0, 'prepare'));
    const takeBack = deployWorkers(simulation, { diskSize: 80 });
    await simulation.until('a worker is on Standby', () => isStandby(simulation));
    pause(simulation, WORKERS);
    await simulation.runFor(MINUTE + 30 * SECOND);
    const end = simulation.wire.intercept(({ name, process }) => {
      if (name !== `autoscaling.${call}` || process.lane !== 'reconcile') return undefined;
      end();
      simulation.scale(size);
    });
    takeBack();
    resume(simulation, WORKERS);
    await simulation.settle();

    expect([sizes(simulation).desired, inService(simulation, WORKERS).length]).toEqual([size, size]);
  });

  it.each(['terminate', 'kill'])(
    'keeps the size when the old worker is lost between the two calls: %s',
    async (end) => {
      const { simulation, ids } = await aBusyCluster();
      failNextCall(simulation, 'autoscaling.ExecutePolicy', 'killed-after');
      const takeBack = deployWorkers(simulation, BROKEN);
      await simulation.until('the group has shrunk', () => sizes(simulation).desired === 1);
      simulation[end](ids.find((id) => stateOf(simulation, id) === 'Standby'));
      takeBack();
      await simulation.settle();

      expect(inService(simulation, WORKERS)).toHaveLength(2);
    },
  );

  it('ends at a size that is set just before ExitStandby, when the old worker is then lost', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxSize: 5 } });
    const end = simulation.wire.intercept(({ name }) => {
      if (name !== 'autoscaling.ExitStandby') return undefined;
      end();
      const old = ids.find((id) => stateOf(simulation, id) === 'Standby');
      takeBack();
      simulation.scale(3);
      simulation.clock.after(2 * SECOND, () => simulation.kill(old));
    });
    const takeBack = deployWorkers(simulation, BROKEN);
    await simulation.until('the size is set', () => sizes(simulation).desired >= 3);
    await simulation.settle();

    expect(sizes(simulation).desired).toBe(3);
  });

  it('keeps a size that is set while the function that was undoing it is dead', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxSize: 5 } });
    failNextCall(simulation, 'autoscaling.ExecutePolicy', 'killed-after');
    const takeBack = deployWorkers(simulation, BROKEN);
    await simulation.until('the group has shrunk', () => sizes(simulation).desired === 1);
    simulation.scale(3);
    await simulation.runFor(2 * MINUTE + 30 * SECOND);
    takeBack();
    await simulation.settle();

    expect(sizes(simulation).desired).toBe(3);
    expect(survivors(simulation, ids)).toEqual(ids);
  });
});
