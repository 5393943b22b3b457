/** A worker's volumes and load balancers during a drain, and the Events on its Node. */
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { EXCLUSION_LABEL } from '../../../../shared/spec/labels.ts';
import { addLoadBalancer } from '../../world/aws/service-load-balancer.ts';
import { nodeOf, WORKERS } from '../support/cluster.ts';
import { aWorkerWith, servingPods } from '../support/drain.ts';

const DB = { name: 'db', replicas: 1, hasVolume: true };
const CLUSTERS_OWN = { 'kubernetes.io/cluster/demo': 'owned' };

describe('volumes', () => {
  it('of evicted pods are waited for, with the CSI pod running, and those of pods that stay are not', async () => {
    const drain = await aWorkerWith([DB, { name: 'csi', replicas: 'daemon', hasVolume: true }]);
    const { simulation, store, worker } = drain;
    store.delays.detach = 40 * SECOND;
    drain.terminate();
    await simulation.runFor(30 * SECOND);
    expect([drain.left(), drain.reasons()]).toEqual([['csi'], ['volumes-attached']]);
    await drain.released(20 * SECOND);
    expect(nodeOf(simulation, worker.id).volumes).toEqual([expect.stringContaining('shop-csi')]);
  });

  it('that do not detach are waited for up to the limit, and named', async () => {
    const drain = await aWorkerWith([DB], { timers: { volumeDetach: '1m' } });
    drain.store.delays.detach = HOUR;
    const start = drain.terminate();
    expect((await drain.released(MINUTE + 10 * SECOND)) - start).toBeGreaterThan(MINUTE);
    await drain.simulation.settle(2 * MINUTE);
    expect(drain.timelineText()).toMatch(/out of time, with volume claim-shop-db-\d+ attached/);
  });

  it.each(['without warning', 'in mid-drain'])(
    'of a machine that is terminated %s are released at once',
    async (when) => {
      const drain = await aWorkerWith([{ ...DB, budgets: [1] }]);
      const { simulation, worker } = drain;
      if (when === 'in mid-drain') drain.terminate();
      await simulation.runFor(10 * SECOND);
      let last = nodeOf(simulation, worker.id);
      expect(last.volumes).toHaveLength(1);
      simulation.kill(worker.id);
      await simulation.until(
        'its Node is gone',
        () => {
          last = nodeOf(simulation, worker.id) ?? last;
          return !nodeOf(simulation, worker.id);
        },
        20 * SECOND,
      );
      expect(last).toMatchObject({
        volumes: [],
        taints: [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute' }],
      });
      expect(servingPods(simulation, 'db')).toBe(1);
    },
  );

  it('of a machine that only hangs are not taken from it', async () => {
    const drain = await aWorkerWith([{ ...DB, budgets: [1] }]);
    await drain.worker.machine.freeze();
    drain.terminate();
    await drain.simulation.runFor(3 * MINUTE);
    expect([nodeOf(drain.simulation, drain.worker.id).taints, drain.deletions]).toEqual([[], []]);
  });
});

describe('load balancers', () => {
  /** Returns the target group, from which a controller takes the Nodes that are labelled. */
  function balancing(simulation, options) {
    const ids = simulation.hosts.of(WORKERS).map(({ id }) => id);
    const group = addLoadBalancer(simulation, ids, options);
    const remaining = new Set(ids);
    simulation.cluster.store.listen((_, id) => {
      if (nodeOf(simulation, id)?.labels[EXCLUSION_LABEL] && remaining.delete(id))
        group.deregister(group.endpointOf(id));
    });
    return group;
  }

  it.each([CLUSTERS_OWN, { 'elbv2.k8s.aws/cluster': 'demo' }])(
    'tagged %j drain their connections alongside the pods, and before the hook completes',
    async (tags) => {
      const drain = await aWorkerWith([{ name: 'web', replicas: 1 }], { stopsIn: 20 * SECOND });
      const group = balancing(drain.simulation, { tags, deregistrationDelay: 40 * SECOND });
      drain.terminate();
      await drain.simulation.runFor(30 * SECOND);
      expect(drain.reasons()).toEqual(['target-draining']);
      await drain.released(20 * SECOND);
      expect(group.statuses().map(({ instanceId }) => instanceId)).not.toContain(drain.worker.id);
    },
  );

  it('that keep the worker are waited for up to the limit, and named', async () => {
    const drain = await aWorkerWith([], { timers: { targetDrain: '1m' } });
    addLoadBalancer(drain.simulation, [drain.worker.id], { tags: CLUSTERS_OWN });
    const start = drain.terminate();
    expect((await drain.released(MINUTE + 5 * SECOND)) - start).toBeGreaterThan(MINUTE);
    await drain.simulation.settle();
    expect(drain.timelineText()).toContain('out of time: it is still in target group shop');
  });

  it('of another cluster are not waited for', async () => {
    const drain = await aWorkerWith([]);
    addLoadBalancer(drain.simulation, [drain.worker.id], { tags: { 'elbv2.k8s.aws/cluster': 'other' } });
    drain.terminate();
    await drain.released(2 * SECOND);
  });

  it('that cannot be read are not treated as absent', async () => {
    const drain = await aWorkerWith([]);
    drain.simulation.cloud.faults.add({ kind: 'throttle', action: 'DescribeTargetGroups' });
    drain.terminate();
    await drain.simulation.runFor(MINUTE);
    expect(drain.reasons()).toEqual(['source-unknown']);
    drain.simulation.cloud.faults.clear();
    await drain.released(15 * SECOND);
  });

  it('are asked about once every few seconds, however many workers leave', async () => {
    const { simulation } = await aWorkerWith([], { workers: 12 });
    balancing(simulation, { tags: CLUSTERS_OWN, deregistrationDelay: 30 * SECOND });
    const calls = [];
    simulation.wire.intercept(
      ({ process, name }) => void (process.lane === 'leave' && /Target|Tags/.test(name) && calls.push(name)),
    );
    simulation.scale(0);
    await simulation.settle();
    expect(calls.length).toBeGreaterThan(3);
    expect(calls.length).toBeLessThanOrEqual(2 + 33 / 3);
  });
});

describe('Events on the Node', () => {
  it('report each step', async () => {
    const drain = await aWorkerWith([{ name: 'db', replicas: 1, budgets: [1] }], { drainTimeout: '1m' });
    drain.terminate();
    await drain.simulation.settle();
    expect(drain.events()).toEqual(['Draining', 'Cordoned', 'DrainBlocked', 'DeletingPod', 'Drained', 'Terminating']);
    expect(drain.store.events.filter(({ type }) => type === 'Warning')).toMatchObject([
      { message: expect.stringMatching(/shop\/db-\d+, held by budget shop\/db/) },
    ]);
  });

  it.each(['refused', 'unanswered'])('hold up no drain when they are %s', async (fate) => {
    const drain = await aWorkerWith([{ name: 'web', replicas: 2 }]);
    drain.simulation.wire.intercept(({ name }) => (name === 'kubernetes.recordEvent' ? fate : undefined));
    drain.terminate();
    await drain.released(7 * SECOND);
    expect(drain.events()).toEqual([]);
  });
});
