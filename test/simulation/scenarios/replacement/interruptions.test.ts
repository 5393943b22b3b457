import { describe, expect, it } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION } from '../../../../shared/core/names.ts';
import { noticeId, notices } from '../../../../shared/store/table/replacements.ts';
import { pause, replace, resume } from '../../operator.ts';
import { annotate } from '../../user-edits.ts';
import { stateOf } from '../../world/actual-state.ts';
import { CONTROL_PLANE, failNextCall, firstInService, nodeOf, recordCalls, WORKERS } from '../support/cluster.ts';
import { beforeWriteTo } from '../support/recovery.ts';
import { aBusyCluster, DB, podsOn, states, untilGone, waitsText } from '../support/replacement.ts';

describe('a Spot warning', () => {
  it('starts the successor and the drain at once, beyond maxSurge, held or paused', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 3 });
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 3 * MINUTE });
    replace(simulation, ids[0]);
    await simulation.runFor(10 * SECOND);
    annotate(simulation, ids[1], HOLD_ANNOTATION);
    pause(simulation, WORKERS);
    simulation.cloud.ec2.interrupt(ids[1]);
    await simulation.until(
      'both have begun',
      () => nodeOf(simulation, ids[1]).isCordoned && states(simulation).length === 5,
      5 * SECOND,
    );
    await simulation.until('it is empty', () => podsOn(simulation, ids[1]) === 0, MINUTE);

    resume(simulation, WORKERS);
    await untilGone(simulation, ids[0], ids[1]);
    expect(simulation.hosts.of(WORKERS)).toHaveLength(5);
  });

  it.each(['in service', 'being scaled in'])(
    'has blocked pods shut down by the real reclaim time of a node that is %s',
    async (state) => {
      const { simulation, ids } = await aBusyCluster({ workload: DB, group: { drainTimeout: '15m' } });
      const deletions = recordCalls(simulation, 'kubernetes.deletePod');
      const blocked = podsOn(simulation, ids[0]);
      if (state !== 'in service') simulation.terminate(ids[0]);
      const reclaimAt = simulation.clock.now() + 2 * MINUTE;
      simulation.cloud.faults.add({ kind: 'delay-events', delay: 50 * SECOND });
      simulation.cloud.ec2.interrupt(ids[0]);
      await untilGone(simulation, ids[0]);

      expect(blocked).toBeGreaterThan(0);
      expect(deletions).toHaveLength(blocked);
      for (const { at } of deletions) expect(Math.abs(reclaimAt - DB.gracePeriod - at)).toBeLessThan(2 * SECOND);
    },
  );

  it('holds up a replacement in place that is first seen in the same pass', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, group: { maxSurge: 0, maxUnavailable: 1 } });
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 3 * MINUTE });
    const endOutage = simulation.wire.intercept(({ service }) => (service === 'autoscaling' ? 'refused' : undefined));
    replace(simulation, ids[0]);
    simulation.cloud.ec2.interrupt(ids[1]);
    await simulation.runFor(10 * SECOND);
    endOutage();

    await simulation.runFor(MINUTE);

    expect([nodeOf(simulation, ids[0]).isCordoned, podsOn(simulation, ids[1])]).toEqual([false, 0]);
    await untilGone(simulation, ids[0], ids[1]);
  });

  it('is cleaned up after when the machine vanishes in mid-drain', async () => {
    const { simulation, ids } = await aBusyCluster({ workload: DB });
    simulation.cloud.ec2.interrupt(ids[0]);
    await simulation.runFor(20 * SECOND);
    simulation.kill(ids[0]);
    await untilGone(simulation, ids[0]);
    expect([nodeOf(simulation, ids[0]), simulation.hosts.of(WORKERS).length]).toEqual([undefined, 3]);
  });

  it('is kept by an invocation that does not get the lease, though its first write fails', async () => {
    const { simulation, ids } = await aBusyCluster();
    await simulation.until('the lane is idle', () => simulation.functions.running().length === 0);
    const { now } = simulation.clock;
    await simulation.storage.leases.acquire({ lane: 'reconcile', holder: 'dead' }, now(), now() + 10 * SECOND);
    failNextCall(simulation, 'table.write', 'refused');
    simulation.cloud.ec2.interrupt(ids[0]);
    await simulation.runFor(5 * SECOND);
    expect(simulation.storage.records('notice')).toMatchObject([{ instanceId: ids[0], kind: 'spot-warning' }]);
    await simulation.until('it is cordoned', () => nodeOf(simulation, ids[0]).isCordoned, 70 * SECOND);
  });
});

describe('a rebalance recommendation', () => {
  it('cordons nothing while no capacity comes, and replaces the node when it does', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxUnavailable: 1 } });
    const patches = recordCalls(simulation, 'kubernetes.patchNode');
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    simulation.cloud.ec2.recommendRebalance(ids[0]);
    await simulation.runFor(15 * MINUTE);
    const cordons = patches.filter(({ args: [, patch] }) => patch.isCordoned);
    expect([cordons, stateOf(simulation, ids[0])]).toEqual([[], 'Standby']);

    simulation.cloud.faults.clear('no-capacity');
    await untilGone(simulation, ids[0]);
  });

  it('lifts its cordon when a budget blocks the drain, and tries again an hour later', async () => {
    const { simulation, ids } = await aBusyCluster({ workload: DB });
    const isCordoned = () => nodeOf(simulation, ids[0]).isCordoned;
    const pods = podsOn(simulation, ids[0]);
    simulation.cloud.ec2.recommendRebalance(ids[0]);
    await simulation.until('it is cordoned', isCordoned);
    await simulation.until('it is uncordoned', () => !isCordoned(), 4 * MINUTE);
    expect(await simulation.runFor(58 * MINUTE, isCordoned)).toBe(false);
    expect(podsOn(simulation, ids[0])).toBe(pods);

    simulation.cluster.store.budgets.remove(simulation.cluster.store.budgets.list()[0]);
    await untilGone(simulation, ids[0]);
    expect(simulation.hosts.of(WORKERS)).toHaveLength(3);
  });
});

describe('a scheduled event', () => {
  it('respects a hold until only the time for a join and a drain is left', async () => {
    const { simulation, ids } = await aBusyCluster({ workload: DB });
    annotate(simulation, ids[0], HOLD_ANNOTATION);
    const retiresAt = simulation.clock.now() + 15 * MINUTE;
    simulation.cloud.ec2.scheduleRetirement(ids[0], retiresAt);
    await simulation.runFor(2 * MINUTE);
    expect(waitsText(simulation)).toMatch(/replacement-held: AWS has scheduled AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED/);
    await untilGone(simulation, ids[0]);
    expect(simulation.clock.now()).toBeLessThan(retiresAt);
  });

  it('no longer counts once AWS has closed it', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 1 });
    annotate(simulation, ids[0], HOLD_ANNOTATION);
    simulation.cloud.ec2.scheduleRetirement(ids[0], simulation.clock.now() + DAY);
    await simulation.until('it is held', () => waitsText(simulation).includes('replacement-held'));
    const detail = {
      service: 'EC2',
      eventTypeCategory: 'scheduledChange',
      eventTypeCode: 'RETIREMENT',
      statusCode: 'closed',
    };
    simulation.cloud.events.publish({ source: 'aws.health', detailType: 'AWS Health Event', resources: ids, detail });
    await simulation.settle(MINUTE);
    expect(simulation.storage.records('notice')).toEqual([]);
  });

  it('is kept when it arrives while a closed one is being dropped', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 1 });
    const notice = { instanceId: ids[0], kind: 'scheduled-event', at: simulation.clock.now(), code: 'RETIREMENT' };
    const store = (value) => void simulation.storage.table.write([notices.put(noticeId(notice), value)]);
    annotate(simulation, ids[0], HOLD_ANNOTATION);
    store({ ...notice, isClosed: true });
    beforeWriteTo(simulation, 'notice', () => store(notice));
    await simulation.runFor(2 * MINUTE);
    expect(simulation.storage.records('notice')).toEqual([notice]);
  });

  it("for a control-plane node is handed to that group's own lane", async () => {
    const { simulation } = await aBusyCluster({ workers: 1 });
    const instanceId = firstInService(simulation, CONTROL_PLANE);
    simulation.cloud.ec2.scheduleRetirement(instanceId, simulation.clock.now() + DAY);
    const requests = () => simulation.storage.records('replace#control-plane');
    await simulation.until('it is asked for', () => requests().length > 0, 5 * SECOND);
    expect([requests(), simulation.storage.records('notice')]).toMatchObject([[{ instanceId }], []]);
  });
});

describe("another cluster's notice", () => {
  async function aNeighbour() {
    const { simulation, ids } = await aBusyCluster({ workers: 1 });
    simulation.account.putGroup({ ...simulation.spec.groups[1], name: 'theirs', minSize: 1 }, 'another');
    await simulation.runFor(3 * MINUTE + 10 * SECOND);
    await simulation.until('the lanes are idle', () => simulation.functions.running().length === 0);
    return { simulation, ours: ids[0], theirs: simulation.hosts.of('theirs')[0].id };
  }

  it('costs four calls and no pass, and leaves nothing', async () => {
    const { simulation, theirs } = await aNeighbour();
    const calls = [];
    simulation.wire.intercept(({ name }) => void calls.push(name));
    simulation.cloud.ec2.interrupt(theirs);
    await simulation.runFor(2 * SECOND);
    expect(calls).toEqual(['table.write', 'table.get', 'ec2.DescribeInstances', 'table.write']);
    expect(simulation.storage.records('notice')).toEqual([]);
  });

  it('of a termination costs two calls in each of two lanes', async () => {
    const { simulation, theirs } = await aNeighbour();
    const calls = [];
    simulation.wire.intercept(({ name }) => void calls.push(name));
    simulation.kill(theirs);
    await simulation.runFor(15 * SECOND);
    expect(calls.sort()).toEqual(['ec2.DescribeInstances', 'ec2.DescribeInstances', 'table.get', 'table.get']);
  });

  it('and junk do not affect a real one in their batch', async () => {
    const { simulation, ours, theirs } = await aNeighbour();
    const broken = '{"source":"aws.ec2","detail-type":"EC2 Spot Instance Interruption Warning","detail":7}';
    for (const body of ['', 'null', '{', broken]) simulation.functions.wake('reconcile', body);
    for (const id of [theirs, ours, ours]) simulation.cloud.ec2.interrupt(id);
    await simulation.until('ours is cordoned', () => nodeOf(simulation, ours).isCordoned, 5 * SECOND);
    expect(simulation.timeline.lines().filter((line) => line.includes('failed'))).toEqual([]);
  });
});
