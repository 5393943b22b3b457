import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { lifecycleRecords, outcome, stateOf, waits } from '../../world/actual-state.ts';
import { aCluster, launched, nodeOf, reasonsOf, recordCalls, WORKERS } from '../support/cluster.ts';
import { aWorkerWith, servingPods } from '../support/drain.ts';

describe('a terminating worker', () => {
  it('has its pods moved within their budget, and then its Node is deleted and stays deleted', async () => {
    const { simulation, worker, evictions } = await aWorkerWith([
      { name: 'web', replicas: 10, budgets: [9] },
      { name: 'agent', replicas: 'daemon' },
    ]);
    const deletions = recordCalls(simulation, 'kubernetes.deletePod');
    let fewest = 10;
    simulation.terminate(worker.id, { shrink: true });
    await simulation.until(
      'it is off',
      () => {
        fewest = Math.min(fewest, servingPods(simulation, 'web'));
        return !worker.isOn;
      },
      45 * SECOND,
    );
    await simulation.settle();
    expect(evictions).toHaveLength(10);
    expect({ fewest, deletions, now: servingPods(simulation, 'web') }).toEqual({ fewest: 9, deletions: [], now: 10 });
    expect(nodeOf(simulation, worker.id)).toBeUndefined();
    expect(outcome(simulation, 'leave', worker.id)?.result).toBe('left');
  });

  it('honours a budget through a three-hour drain, and then deletes the pod with its grace period', async () => {
    const workloads = [
      { name: 'db', replicas: 1, budgets: [1] },
      { name: 'web', replicas: 4 },
    ];
    const { simulation, worker } = await aWorkerWith(workloads, { drainTimeout: '3h' });
    const deletions = recordCalls(simulation, 'kubernetes.deletePod');
    const heartbeats = recordCalls(simulation, 'autoscaling.RecordLifecycleActionHeartbeat');
    simulation.terminate(worker.id);
    await simulation.runFor(3 * HOUR - MINUTE);
    expect(simulation.cluster.store.pods.list().filter(({ node }) => node === worker.id)).toHaveLength(1);
    expect(waits(simulation, 'leave')).toMatchObject([
      { detail: expect.stringContaining('is held by budget shop/db') },
    ]);

    await simulation.until('it is off', () => !worker.isOn, MINUTE + 5 * SECOND);
    expect(deletions).toHaveLength(1);
    expect(deletions[0]?.args[1]).toBeGreaterThan(25 * SECOND);
    expect(new Set(heartbeats.map(({ process }) => process.name)).size).toBeGreaterThan(10);
    await simulation.settle();
    await simulation.runFor(15 * MINUTE);
    expect(heartbeats.filter(({ at }) => at > deletions[0].at + MINUTE)).toEqual([]);
    expect(JSON.stringify(outcome(simulation, 'leave', worker.id))).toMatch(
      /deleting pod shop\/db-\d+, held by budget shop\/db.*got CONTINUE/,
    );
  });

  it('stops waiting for a budget as soon as EC2 says that it is terminated', async () => {
    const { simulation, worker } = await aWorkerWith([{ name: 'db', replicas: 1, budgets: [1] }]);
    simulation.terminate(worker.id, { shrink: true });
    await simulation.runFor(5 * MINUTE);
    simulation.kill(worker.id);
    await simulation.settle(30 * SECOND);
  });

  it('is terminated at once when it never had a Node', async () => {
    const simulation = await aCluster();
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: HOUR });
    // Only then does a lower capacity terminate an instance that is still launching.
    simulation.cloud.faults.add({ kind: 'cancel-launches' });
    simulation.scale(1);
    await simulation.runFor(MINUTE);
    const worker = launched(simulation, WORKERS);
    simulation.scale(0);
    await simulation.until('it is off', () => !worker.isOn, 2 * SECOND);
    await simulation.settle();
    expect(outcome(simulation, 'join', worker.id)?.result).toBe('interrupted');
  });

  it('is not asked about again when its hook was completed by somebody else', async () => {
    const { simulation, worker } = await aWorkerWith([]);
    const completions = recordCalls(simulation, 'autoscaling.CompleteLifecycleAction');
    const hook = { hookName: 'muster-demo-worker-terminate', instanceId: worker.id };
    simulation.wire.onWrite(({ name }) => {
      if (name === 'autoscaling.CompleteLifecycleAction')
        simulation.cloud.autoScaling.complete(WORKERS, hook, 'CONTINUE');
    });
    simulation.terminate(worker.id, { shrink: true });
    await simulation.settle();
    expect(completions).toHaveLength(1);
    expect(JSON.stringify(outcome(simulation, 'leave', worker.id))).toContain('no longer waiting');
  });

  it('is cleaned up when its group is deleted', async () => {
    const { simulation, worker } = await aWorkerWith([{ name: 'db', replicas: 1, budgets: [1] }], { workers: 1 });
    const { autoScaling } = simulation.cloud;
    autoScaling.emptyGroup(WORKERS);
    await simulation.runFor(5 * MINUTE);
    const end = simulation.wire.intercept(() => 'unanswered');
    autoScaling.complete(WORKERS, { hookName: 'muster-demo-worker-terminate', instanceId: worker.id }, 'CONTINUE');
    await simulation.until('its group is empty', () => !stateOf(simulation, worker.id));
    autoScaling.deleteGroup(WORKERS);
    end();
    const completions = recordCalls(simulation, 'autoscaling.CompleteLifecycleAction');
    await simulation.until('nothing is open', () => lifecycleRecords(simulation).length === 0, 2 * MINUTE);
    expect({ completions, node: nodeOf(simulation, worker.id) }).toEqual({ completions: [], node: undefined });
  });
});

describe('a worker that is missing', () => {
  it('loses its Node when it was killed without warning', async () => {
    const { simulation, worker } = await aWorkerWith([{ name: 'web', replicas: 4, budgets: [4] }]);
    simulation.kill(worker.id);
    await simulation.settle(2 * MINUTE);
    expect(nodeOf(simulation, worker.id)).toBeUndefined();
  });

  it('keeps its Node while only the answers leave it out', async () => {
    const { simulation, worker } = await aWorkerWith([]);
    const node = nodeOf(simulation, worker.id);
    simulation.unlisted.add(worker.id);
    simulation.cloud.faults.add({ kind: 'short-answers' });
    await simulation.runFor(9 * MINUTE);
    expect(reasonsOf(simulation, worker.id)).toEqual(['instance-not-listed']);
    simulation.unlisted.clear();
    simulation.cloud.faults.clear();
    await simulation.settle();
    expect(nodeOf(simulation, worker.id)).toBe(node);
  });

  it('keeps its Node and its pods while EC2 is throttled', async () => {
    const { simulation, worker, left } = await aWorkerWith([{ name: 'web', replicas: 1 }]);
    simulation.unlisted.add(worker.id);
    simulation.cloud.faults.add({ kind: 'throttle', action: 'DescribeInstances' });
    await simulation.runFor(12 * MINUTE);
    expect(waits(simulation, 'leave')).toMatchObject([{ subject: worker.id, reason: 'source-unknown' }]);
    expect({ node: nodeOf(simulation, worker.id)?.isCordoned, pods: left() }).toEqual({ node: false, pods: ['web'] });
  });

  it('loses its Node after the grace period when EC2 no longer lists it', async () => {
    const { simulation, worker } = await aWorkerWith([], { workers: 1 });
    const end = simulation.wire.intercept(({ process }) => (process.lane === 'leave' ? 'killed-before' : undefined));
    simulation.terminate(worker.id, { shrink: true });
    await simulation.runFor(SECOND);
    const hook = { hookName: 'muster-demo-worker-terminate', instanceId: worker.id };
    simulation.cloud.autoScaling.complete(WORKERS, hook, 'CONTINUE');
    await simulation.runFor(HOUR + MINUTE);
    end();
    await simulation.runFor(9 * MINUTE);
    expect(nodeOf(simulation, worker.id)).toBeDefined();
    await simulation.settle(3 * MINUTE);
  });
});
