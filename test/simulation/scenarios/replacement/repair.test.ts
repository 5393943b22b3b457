import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { CLUSTER_ID, inits } from '../../../../shared/store/table/cluster.ts';
import { pause, replace, resume } from '../../operator.ts';
import { stateOf } from '../../world/actual-state.ts';
import { nodeOf, recordCalls } from '../support/cluster.ts';
import { aBusyCluster, DB, launches, setReady, states, untilGone, waitsText } from '../support/replacement.ts';

const stopKubelet = (simulation, id) => simulation.hosts.all.get(id).machine.stopKubelet();

describe('repair', () => {
  it('replaces one dead node of three after five minutes, with its budget held until the deadline', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, workload: DB });
    stopKubelet(simulation, ids[0]);
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) !== 'InService');
    expect((simulation.clock.now() - nodeOf(simulation, ids[0]).conditionSince) / MINUTE).toBeCloseTo(5, 1);
    await untilGone(simulation, ids[0]);
    expect([states(simulation).length, launches(simulation)]).toEqual([3, 4]);
  });

  it.each(['hang', 'stop', 'terminate'])(
    "ends with all pods running and the group at size after EC2's %s",
    async (blow) => {
      const { simulation, ids } = await aBusyCluster();
      simulation.cloud.ec2[blow](ids[0]);
      await untilGone(simulation, ids[0]);
      await simulation.runFor(10 * SECOND);
      expect(
        simulation.cluster.store.pods.list().filter(({ labels, isReady }) => labels.app === 'web' && isReady),
      ).toHaveLength(4);
      expect([states(simulation).length, launches(simulation)]).toEqual([2, 3]);
    },
  );

  it('replaces the only node of a group', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 1 });
    stopKubelet(simulation, ids[0]);
    await untilGone(simulation, ids[0]);
  });

  it('replaces a worker that is in service without a Node, and that no join takes up', async () => {
    const { simulation, ids } = await aBusyCluster({ timers: { unhealthyAfter: '1m' } });
    const restartMachine = simulation.wire.intercept(({ process }) =>
      process.lane === 'join' ? 'killed-before' : undefined,
    );
    stopKubelet(simulation, ids[0]);
    simulation.cluster.store.nodes.remove(nodeOf(simulation, ids[0]));
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) === 'Standby', 3 * MINUTE);
    restartMachine();
    await untilGone(simulation, ids[0]);
  });

  it('spares a node that recovers in time', async () => {
    const { simulation, ids } = await aBusyCluster();
    setReady(simulation, [ids[0]], false);
    await simulation.runFor(4.5 * MINUTE);
    expect(waitsText(simulation)).toContain(`${ids[0]} node-not-ready`);
    setReady(simulation, [ids[0]], true);
    await simulation.settle();
    expect(launches(simulation)).toBe(2);
  });

  it('does not wait for ever for a successor to a dead node', async () => {
    const { simulation, ids } = await aBusyCluster({ timers: { unhealthyAfter: '1m', joinDeadline: '3m' } });
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    stopKubelet(simulation, ids[0]);
    await simulation.until('it has gone', () => !stateOf(simulation, ids[0]), 10 * MINUTE);
  });
});

describe('repair stops, and says so,', () => {
  const timers = { unhealthyAfter: '2m' };

  it.each([
    { workers: 3, unhealthy: 3, says: 'cluster repair-suspended: no worker is repaired: none is Ready' },
    { workers: 4, unhealthy: 2, says: 'general repair-suspended: 2 of its 4 nodes are unhealthy' },
  ])(
    'when $unhealthy of $workers nodes are NotReady, and takes none that recovers last',
    async ({ workers, unhealthy, says }) => {
      const { simulation, ids } = await aBusyCluster({ workers, timers });
      setReady(simulation, ids.slice(0, unhealthy), false);
      await simulation.runFor(10 * MINUTE);
      expect(waitsText(simulation)).toContain(says);

      setReady(simulation, ids.slice(1), true);
      await simulation.runFor(110 * SECOND);
      setReady(simulation, ids, true);
      await simulation.settle();
      expect(launches(simulation)).toBe(workers);
    },
  );

  it('only above 40%', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 5, timers });
    for (const id of ids.slice(0, 2)) stopKubelet(simulation, id);
    await untilGone(simulation, ...ids.slice(0, 2));
    expect(launches(simulation)).toBe(7);
  });

  it('while a repair in flight fills the cap, and lets that one end', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, timers });
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    stopKubelet(simulation, ids[0]);
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) === 'Standby');
    stopKubelet(simulation, ids[1]);
    await simulation.runFor(5 * MINUTE);
    expect(waitsText(simulation)).toContain('general repair-suspended: 2 of its 3');
    expect(simulation.storage.records('replacement')).toHaveLength(1);

    simulation.cloud.faults.clear('no-capacity');
    await untilGone(simulation, ids[0], ids[1]);
  });

  it('but "muster replace" still takes a dead node', async () => {
    const { simulation, ids } = await aBusyCluster({ timers, workload: DB });
    for (const id of ids) stopKubelet(simulation, id);
    await simulation.runFor(2 * MINUTE);
    replace(simulation, ids[0]);
    await untilGone(simulation, ...ids);
  });

  it('after a restore that it did not see', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, timers });
    stopKubelet(simulation, ids[0]);
    await simulation.runFor(2.5 * MINUTE);
    const [init] = simulation.storage.records('init');
    const restored = { at: simulation.clock.now(), snapshotId: 'any' };
    const recovery = { epoch: 1, startedAt: restored.at, cause: 'a test', former: [], refused: [], restored };
    await simulation.storage.table.write([inits.put(CLUSTER_ID, { ...init, recovery })]);
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) !== 'InService');
    expect(simulation.clock.now() - restored.at).toBeGreaterThanOrEqual(2 * MINUTE);
  });

  const OBSTACLES = {
    'while the API is unreachable': ({ network }) => {
      network.isApiDown = true;
      return () => Object.assign(network, { isApiDown: false });
    },
    'while the cluster is being restored': ({ storage, wire, clock }) => {
      const [init] = storage.records('init');
      const recovery = { epoch: 1, startedAt: clock.now(), cause: 'a test', former: [], refused: [] };
      const restartMachine = wire.intercept(({ process }) =>
        process.lane === 'control-plane' ? 'killed-before' : undefined,
      );
      storage.table.write([inits.put(CLUSTER_ID, { ...init, recovery })]);
      return () => storage.table.write([inits.put(CLUSTER_ID, init)]).then(restartMachine);
    },
    'under a pause': (simulation) => {
      pause(simulation);
      return () => resume(simulation);
    },
  };

  it.each(Object.keys(OBSTACLES))('%s, and watches afresh afterwards', async (obstacle) => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, timers });
    const standbyCalls = recordCalls(simulation, 'autoscaling.EnterStandby');
    stopKubelet(simulation, ids[0]);
    await simulation.until('it is recorded as unhealthy', () => simulation.storage.records('suspicion').length > 0);
    const end = OBSTACLES[obstacle](simulation);
    await simulation.runFor(6 * MINUTE);
    expect(waitsText(simulation)).toMatch(/repair-suspended|paused/);

    end();
    await simulation.runFor(2 * MINUTE - SECOND);
    expect(standbyCalls).toEqual([]);
    await untilGone(simulation, ids[0]);
  });
});
