import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { EXCLUSION_LABEL } from '../../../../shared/spec/labels.ts';
import { endpointsOf } from '../../kubernetes/controllers.ts';
import { apiError } from '../../kubernetes/store.ts';
import { failNextCall, launched, nodeOf, recordCalls, WORKERS } from '../support/cluster.ts';
import { aWorkerWith, podsOf, requestDrain, setCordon } from '../support/drain.ts';

const OPT_IN = { 'muster/surge-before-drain': 'true' };
const SOLO = { name: 'solo', replicas: 1, deploymentAnnotations: OPT_IN };

/** Returns the fewest endpoints that the Service had until the worker was off. */
async function fewestEndpoints({ simulation, store, worker }) {
  let fewest = Number.POSITIVE_INFINITY;
  await simulation.until('it is off', () => {
    fewest = Math.min(fewest, endpointsOf(store, 'shop').length);
    return !worker.isOn;
  });
  return fewest;
}

it('reads a namespace once a pass, however many of its pods wait for a successor', async () => {
  const drain = await aWorkerWith(
    ['a', 'b', 'c'].map((name) => ({ ...SOLO, name })),
    { workers: 1 },
  );
  drain.terminate();
  await drain.simulation.runFor(10 * SECOND);
  const calls = [];
  drain.simulation.wire.intercept(({ name, process }) => void (process.lane === 'leave' && calls.push(name)));
  await drain.simulation.runFor(20 * SECOND);
  const passes = calls.join(' ').split('kubernetes.nodes').slice(1, -1);
  expect(new Set(passes.map((pass) => pass.split('kubernetes.podsIn').length - 1))).toEqual(new Set([1]));
});

describe('the only pod of a Deployment', () => {
  it('moves to a new successor when its first landed beside it, while the cordon was refused', async () => {
    const drain = await aWorkerWith([SOLO]);
    const { simulation, store, worker } = drain;
    const other = launched(simulation, WORKERS, 1).id;
    setCordon(simulation, other, true);
    store.admitNodeUpdate = () => apiError(500, 'failed calling webhook');
    requestDrain(simulation, worker.id);
    await simulation.until('both pods are on the worker', () => drain.left().length === 2);
    store.admitNodeUpdate = () => undefined;
    setCordon(simulation, other, false);
    await simulation.runFor(2 * MINUTE);
    expect([drain.left(), podsOf(simulation, 'solo').length, drain.deletions]).toEqual([[], 1, []]);
  });

  it.each([
    { how: 'on the Deployment', workload: SOLO, fewest: 1 },
    { how: 'on its template', workload: { name: 'solo', replicas: 1, annotations: OPT_IN }, fewest: 1 },
    { how: 'under a budget that allows no disruption', workload: { ...SOLO, budgets: [1] }, fewest: 1 },
    { how: 'nowhere', workload: { name: 'solo', replicas: 1 }, fewest: 0 },
  ])('leaves its Service $fewest endpoints when it opted in $how', async ({ workload, fewest }) => {
    const drain = await aWorkerWith([workload]);
    const { simulation, store } = drain;
    store.delays.endpoint = 7 * SECOND;
    await simulation.runFor(store.delays.endpoint);
    drain.terminate();
    expect(await fewestEndpoints(drain)).toBe(fewest);
    await simulation.settle();
    expect(podsOf(simulation, 'solo')).toMatchObject([{ isReady: true, replicaSet: expect.any(String) }]);
    expect([drain.evictions.length, drain.deletions.length]).toEqual([1, 0]);
  });

  it.each(['kubernetes.patchNode', 'kubernetes.patchPod', 'kubernetes.evict'])(
    'still gets a successor when the function dies after %s',
    async (call) => {
      const drain = await aWorkerWith([SOLO]);
      failNextCall(drain.simulation, call, 'killed-after');
      drain.terminate();
      expect(await fewestEndpoints(drain)).toBe(1);
      await drain.simulation.settle();
      expect(podsOf(drain.simulation, 'solo')).toHaveLength(1);
    },
  );

  it('gets another successor when its first is on a node that leaves too', async () => {
    const drain = await aWorkerWith([SOLO], { workers: 3 });
    const { simulation } = drain;
    drain.terminate();
    await simulation.until('it has a successor', () => podsOf(simulation, 'solo').length === 2);
    simulation.terminate(podsOf(simulation, 'solo')[1].node, { shrink: true });
    expect(await fewestEndpoints(drain)).toBe(1);
    await simulation.settle();
    expect(podsOf(simulation, 'solo')).toHaveLength(1);
  });

  it('stays in its load balancers while no node has space for a successor, until the deadline', async () => {
    const drain = await aWorkerWith([SOLO], { workers: 1, drainTimeout: '2m' });
    const { simulation, worker } = drain;
    drain.terminate();
    await simulation.runFor(MINUTE);
    expect(drain.reasons()).toEqual(['pod-surging']);
    expect(nodeOf(simulation, worker.id).labels).not.toHaveProperty([EXCLUSION_LABEL]);
    await drain.released(MINUTE);
    await simulation.settle();
    expect(drain.timelineText()).toMatch(
      /deleting pod shop\/solo-\d+, held by Deployment shop\/solo, which has no other pod Ready/,
    );
  });

  it('goes back to its ReplicaSet when the drain is cancelled', async () => {
    const drain = await aWorkerWith([SOLO]);
    const { simulation, worker } = drain;
    setCordon(simulation, launched(simulation, WORKERS, 1).id, true);
    const before = podsOf(simulation, 'solo');
    const lift = requestDrain(simulation, worker.id);
    await simulation.runFor(10 * SECOND);
    expect(podsOf(simulation, 'solo')).toMatchObject([{ replicaSet: undefined }]);
    lift();
    await simulation.runFor(10 * SECOND);
    expect(podsOf(simulation, 'solo')).toEqual(before);
  });

  it('is not waited for once its Deployment is deleted', async () => {
    const drain = await aWorkerWith([SOLO], { workers: 1 });
    drain.terminate();
    await drain.simulation.runFor(10 * SECOND);
    drain.store.deployments.remove(drain.store.deployments.get('shop/solo'));
    await drain.released(10 * SECOND);
  });

  it('is not evicted while its Deployment cannot be read', async () => {
    const drain = await aWorkerWith([SOLO, { name: 'web', replicas: 2 }]);
    drain.simulation.wire.intercept(({ name }) => (name === 'kubernetes.deployments' ? 'refused' : undefined));
    drain.terminate();
    await drain.simulation.runFor(10 * SECOND);
    expect([drain.left(), drain.reasons()]).toEqual([['solo'], ['source-unknown']]);
  });
});

it('evicts as usual the pods of a Deployment that opted in and has more replicas', async () => {
  const drain = await aWorkerWith([]);
  const { simulation } = drain;
  simulation.cluster.controllers.deploy({ ...SOLO, replicas: 2 });
  await simulation.runFor(5 * SECOND);
  const patches = recordCalls(simulation, 'kubernetes.patchPod');
  drain.terminate();
  await drain.released(MINUTE);
  expect([patches.length, drain.evictions.length]).toEqual([0, 1]);
});
