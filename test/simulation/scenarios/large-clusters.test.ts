/** Small clusters, read through the cache as large ones are. */
import { describe, expect, it } from 'vitest';
import { WATCH_TIMEOUT } from '../../../shared/clients/kubernetes/watch.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { deployWorkers } from '../deploys.ts';
import { aCluster, launched, nodeOf, recordCalls, WORKERS } from './support/cluster.ts';
import { aWorkerWith, podsOf } from './support/drain.ts';

const WEB = { name: 'web', replicas: 6, budgets: [5] };

async function aCachedDrain(...shape: Parameters<typeof aWorkerWith>) {
  const drain = await aWorkerWith(...shape);
  drain.simulation.maxUncachedInstances = 0;
  return drain;
}

/** Fills with what one lane asks from now on. */
function callsOf({ wire }, lane) {
  const names = [];
  wire.intercept(({ name, process }) => void (process.lane === lane && names.push(name)));
  return (wanted) => names.filter((name) => name === wanted).length;
}

/** As when the API server's machine dies, and the scheduler binds a pod through another. */
function bindUnseen({ network, clock, cluster: { store } }, like, node) {
  network.watchesCutAt = clock.now() + 1;
  const pod = { ...like, name: 'late', uid: store.newUid(), node, labels: {}, tolerations: [], createdAt: clock.now() };
  store.pods.put(pod);
  return pod;
}

describe('a drain in a large cluster', () => {
  it('lists each kind once, and its pods once more before its machine goes', async () => {
    const { simulation, terminate, released, evictions } = await aCachedDrain([WEB]);
    const count = callsOf(simulation, 'leave');
    let passes = 0;
    simulation.passListeners.push((lane) => lane === 'leave' && passes++);
    terminate();
    await released(5 * MINUTE);
    expect(['nodes', 'budgets', 'podsOn'].map((method) => count(`kubernetes.${method}`))).toEqual([1, 1, 2]);
    expect(evictions).toHaveLength(WEB.replicas);
    expect(count('autoscaling.DescribeAutoScalingGroups')).toBeLessThan(passes);
    await simulation.settle();
  });

  it('evicts before it lists all Nodes, and then still deletes one that has lost its instance', async () => {
    const { simulation, store, terminate, evictions } = await aCachedDrain([WEB], { workers: 3 });
    const lost = nodeOf(simulation, launched(simulation, WORKERS, 2).id);
    simulation.terminate(lost.name, { shrink: true });
    await simulation.settle();
    await simulation.runFor(10 * SECOND);
    const count = callsOf(simulation, 'leave');
    store.nodes.put({ ...lost, isReady: false });
    terminate();
    await simulation.until('a pod is evicted', () => evictions.length > 0);
    expect(count('kubernetes.nodes')).toBe(0);
    await simulation.until('the Node is gone', () => !nodeOf(simulation, lost.name));
  });

  it('repeats no cordon and no eviction while its watches lag', async () => {
    const { simulation, terminate, released, evictions } = await aCachedDrain([{ name: 'job', replicas: 6 }]);
    simulation.network.watchLag = 800;
    const patches = recordCalls(simulation, 'kubernetes.patchNode');
    terminate();
    await released(MINUTE);
    expect([patches.length, evictions.length]).toEqual([1, 6]);
  });

  it('evicts a pod that a silent watch has missed, before its machine goes', async () => {
    const { simulation, worker, terminate, record, released, evictions } = await aCachedDrain([WEB]);
    const [like] = podsOf(simulation, 'web');
    terminate();
    await simulation.until('it looks drained', () => record()?.isDrained);
    const late = bindUnseen(simulation, like, worker.id);
    await released(5 * MINUTE);
    expect(evictions.at(-1).args[0]).toMatchObject({ uid: late.uid });
  });

  it('says that the API does not answer, and does not go on from what it kept', async () => {
    const { simulation, terminate, reasons } = await aCachedDrain([{ name: 'db', replicas: 1, budgets: [1] }]);
    terminate();
    await simulation.runFor(10 * SECOND);
    expect(reasons()).toEqual(['disruption-budget']);
    simulation.network.isApiDown = true;
    await simulation.runFor(WATCH_TIMEOUT + 25 * SECOND);
    expect(reasons()).toEqual(['source-unknown']);
  });
});

describe('a NoExecute taint in a large cluster', () => {
  it('is not added over a pod that a silent watch has missed', async () => {
    const taint = { key: 'only', value: 'batch', effect: 'NoExecute' };
    const { simulation, worker } = await aCachedDrain([{ ...WEB, tolerations: [taint] }], { workers: 1 });
    const [like] = podsOf(simulation, 'web');
    const count = callsOf(simulation, 'reconcile');
    deployWorkers(simulation, { taints: [taint] });
    await simulation.until('its pods are read again', () => count('kubernetes.podsOn') > 1, 5 * MINUTE);
    bindUnseen(simulation, like, worker.id);
    await simulation.runFor(2 * SECOND);
    expect(nodeOf(simulation, worker.id).taints).toEqual([]);
  });
});

describe('the control-plane lane', () => {
  it("reads none of the workers' Nodes and instances, but a Node that has lost its label", async () => {
    let seen;
    const lane = (real) => ({
      ...real,
      plan(world) {
        if (real.name === 'control-plane') seen = world;
        return real.plan(world);
      },
    });
    const simulation = await aCluster({ workers: 2, alter: { lane } });
    simulation.addForeignNode('rack-7');
    await simulation.runFor(2 * MINUTE);
    expect(simulation.hosts.of(WORKERS)).toHaveLength(2);
    expect(seen.groups.map(({ name }) => name)).toEqual(['control-plane']);
    expect(seen.nodes.map(({ name }) => name)).toEqual([simulation.hosts.of('control-plane')[0].id, 'rack-7']);
  });
});
