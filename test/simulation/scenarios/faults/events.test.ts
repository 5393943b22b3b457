import { describe, expect, it } from 'vitest';
import type { FaultInput } from '../../../../lab/cloud/faults.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { LANES } from '../../../../shared/core/names.ts';
import { instances, lifecycleRecords } from '../../world/actual-state.ts';
import { aCluster, anAccount, recordCalls, scriptsRun, WORKERS } from '../support/cluster.ts';

const DELIVERIES: Record<string, FaultInput[]> = {
  'delivered cleanly': [],
  'all dropped': [{ kind: 'drop-events' }],
  'all delivered twice': [{ kind: 'repeat-events' }],
  'dropped, repeated and reordered at random': [
    { kind: 'drop-events', rate: 0.4 },
    { kind: 'repeat-events', rate: 0.4 },
    { kind: 'delay-events', rate: 0.6, delay: 2 * MINUTE },
  ],
};

describe('events', () => {
  it.each(Object.keys(DELIVERIES))('lead to one join and one drain an instance when %s', async (delivery) => {
    const simulation = anAccount({ controlPlanes: 3 });
    for (const fault of DELIVERIES[delivery] ?? []) simulation.cloud.faults.add(fault);
    await simulation.create(6).settle();
    const patches = recordCalls(simulation, 'kubernetes.patchNode');
    simulation.scale(2);
    await simulation.until('all are found', () => lifecycleRecords(simulation).length === 4, MINUTE + 2 * SECOND);
    await simulation.settle();

    expect([...simulation.hosts.all.values()].map((host) => scriptsRun(host).length)).toEqual(Array(9).fill(2));
    expect(patches.filter(({ args }) => args[1].isCordoned)).toHaveLength(4);
    expect(simulation.cluster.store.nodes.list()).toHaveLength(5);
  });

  it("change nothing when they are junk or another cluster's", async () => {
    const simulation = await aCluster({ workers: 1 });
    await simulation.runFor(2 * MINUTE);
    const changes: string[] = [];
    simulation.wire.onWrite(({ name, service, args }) => {
      const isOwnReport = name === 'table.write' && JSON.stringify(args).includes('"partition":"report"');
      if (service !== 'leases' && !isOwnReport) changes.push(name);
    });
    const [, workers] = simulation.spec.groups;
    if (workers) simulation.account.putGroup({ ...workers, name: 'theirs', minSize: 2 }, 'another');
    const detail = { Event: 'autoscaling:TEST_NOTIFICATION', LifecycleHookName: 'muster-demo-worker-launch' };
    simulation.cloud.events.publish({ source: 'aws.autoscaling', detailType: 'Test', resources: [], detail });
    for (const lane of LANES) for (let junk = 0; junk < 25; junk++) simulation.functions.wake(lane);
    await simulation.runFor(MINUTE);
    simulation.kill(simulation.hosts.of('theirs')[0]?.id ?? '');
    await simulation.runFor(2 * MINUTE);

    expect(changes).toEqual([]);
    expect(simulation.timeline.lines().filter((line) => line.includes('failed'))).toEqual([]);
    simulation.scale(2);
    await simulation.settle();
  });

  it("about a worker's machine cost the control-plane lane no pass", async () => {
    const simulation = await aCluster({ workers: 1 });
    await simulation.runFor(3 * MINUTE);
    const lanes = new Set();
    simulation.passListeners.push((lane) => lanes.add(lane));
    await simulation.until('the schedule fires', () => lanes.size === LANES.length);
    await simulation.runFor(10 * SECOND);
    lanes.clear();
    simulation.kill(simulation.hosts.of(WORKERS)[0].id);
    await simulation.runFor(30 * SECOND);

    expect(lanes).toContain('leave');
    expect(lanes).not.toContain('control-plane');
  });

  it('are not lost when they arrive as the lane gives up its lease', async () => {
    const simulation = await aCluster({ workers: 1 });
    await simulation.runFor(3 * MINUTE);
    const end = simulation.wire.intercept(({ name, process }) => {
      if (name !== 'leases.release' || process.lane !== 'leave') return undefined;
      end();
      simulation.scale(0);
      return 'slow';
    });
    await simulation.until('it is terminating', () => instances(simulation, WORKERS)[0]?.state !== 'InService');
    await simulation.until('it is found', () => lifecycleRecords(simulation).length > 0, 15 * SECOND);
  });
});
