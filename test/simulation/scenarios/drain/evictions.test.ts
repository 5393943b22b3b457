import { describe, expect, it } from 'vitest';
import { DAY, MINUTE, SECOND, sleep } from '../../../../shared/core/clock.ts';
import { apiError } from '../../kubernetes/store.ts';
import { waits } from '../../world/actual-state.ts';
import { launched, nodeOf, WORKERS } from '../support/cluster.ts';
import { aWorkerWith, podsOf, servingPods, setBudget } from '../support/drain.ts';

const appsOf = (calls) => calls.map(({ args }) => args[0].labels.app);

function countPasses({ passListeners }) {
  let passes = 0;
  passListeners.push((lane) => lane === 'leave' && passes++);
  return () => passes;
}

function slowed(slow, delay) {
  const slowing = (real, clock) =>
    new Proxy(real, {
      get: (_, method) =>
        method === slow ? (...args) => sleep(clock, delay).then(() => real[method](...args)) : real[method],
    });
  return {
    clients: (clients, { process }) => ({
      ...clients,
      kubernetes: (host) => slowing(clients.kubernetes(host), process.clock),
    }),
  };
}

/** The lanes see budgets that allow a disruption, as they would if the status lagged. */
const optimisticBudgets = {
  clients: (clients) => ({
    ...clients,
    kubernetes: (host) =>
      new Proxy(clients.kubernetes(host), {
        get: (real, method) =>
          method === 'budgets'
            ? async () => (await real.budgets()).map((each) => ({ ...each, allowed: 1 }))
            : real[method],
      }),
  }),
};

describe('a pod that cannot be evicted', () => {
  it.each([
    { by: 'a budget', db: { budgets: [1] }, why: 'budget shop/db (0 disruptions allowed, 1 of 1 healthy)', asked: 3 },
    { by: 'two budgets', db: { budgets: [0, 0] }, why: 'overlapping budgets shop/db and shop/db1', asked: 3 },
    { by: 'a 429 that nothing foretold', db: { budgets: [1] }, alter: optimisticBudgets, why: '429', asked: 5 },
    { by: 'a 500', db: {}, denial: apiError(500, 'failed calling webhook'), why: 'failed calling webhook', asked: 5 },
    {
      by: "Karpenter's annotation",
      db: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
      why: 'do-not-disrupt',
      asked: 0,
    },
    {
      by: "the autoscaler's annotation",
      db: { annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' } },
      why: 'safe-to-evict',
      asked: 0,
    },
  ])('because of $by holds up no other, and is deleted in time for its grace period', async (held) => {
    const db = { name: 'db', replicas: 1, gracePeriod: 2 * MINUTE, ...held.db };
    const drain = await aWorkerWith([db, { name: 'web', replicas: 3 }], { drainTimeout: '3m', alter: held.alter });
    const { simulation, store, evictions, deletions } = drain;
    store.admitEviction = ({ labels }) => (labels.app === 'db' ? held.denial : undefined);
    const [{ name }] = podsOf(simulation, 'db');
    const start = drain.terminate();

    await simulation.runFor(10 * SECOND);
    expect(drain.left()).toEqual(['db']);
    expect(waits(simulation, 'leave')).toMatchObject([{ detail: expect.stringContaining(held.why) }]);
    await simulation.settle();
    expect(appsOf(evictions).filter((app) => app === 'db')).toHaveLength(held.asked);
    expect(deletions.map(({ at, args }) => [Math.floor((at - start) / 5000) * 5, Math.ceil(args[1] / SECOND)])).toEqual(
      [[60, 120]],
    );
    expect(
      drain
        .timelineText()
        .split('\n')
        .filter((line) => line.startsWith(`deleting pod shop/${name}, held by`)),
    ).toEqual([expect.stringContaining(held.why)]);
  });

  it('goes as soon as its budget opens, also after a long wait', async () => {
    const { simulation, evictions, terminate } = await aWorkerWith([{ name: 'db', replicas: 1, budgets: [1] }]);
    terminate();
    await simulation.runFor(4 * MINUTE + 10 * SECOND);
    setBudget(simulation, 'db', { minAvailable: 0 });
    await simulation.until('it is evicted', () => evictions.length > 0, SECOND);
  });

  it('is deleted without a pause when its time comes during a pass', async () => {
    const db = { name: 'db', replicas: 1, budgets: [1], gracePeriod: 20 * SECOND };
    const drain = await aWorkerWith([db], { drainTimeout: '80s', alter: slowed('budgets', SECOND) });
    const { simulation, store, deletions } = drain;
    drain.terminate();
    await simulation.runFor(10 * SECOND);
    const lastCall = drain.record().drain.deadline - db.gracePeriod;
    await simulation.runFor(lastCall - SECOND / 2 - simulation.clock.now());
    store.announce('budgets');
    // The pass under way, one that decides, and one that deletes.
    await simulation.until('it is deleted', () => deletions.length > 0, 5 * SECOND);
  });

  it('goes at the next try when a webhook has recovered', async () => {
    const { simulation, store, evictions, deletions, terminate, released } = await aWorkerWith([
      { name: 'web', replicas: 1 },
    ]);
    store.admitEviction = () => (evictions.length === 1 ? apiError(500, 'failed calling webhook') : undefined);
    terminate();
    await released(15 * SECOND);
    await simulation.settle();
    expect([evictions.length, deletions.length]).toEqual([2, 0]);
  });

  it('goes at once while it is not Ready, when its budget lets such pods go', async () => {
    const drain = await aWorkerWith([{ name: 'db', replicas: 1, budgets: [1] }]);
    const { simulation, store, evictions } = drain;
    store.pods.put({ ...podsOf(simulation, 'db')[0], isReady: false });
    drain.terminate();
    await simulation.runFor(MINUTE);
    expect(drain.reasons()).toEqual(['disruption-budget']);
    const refused = evictions.length;
    setBudget(simulation, 'db', { releasesUnready: true });
    await drain.released(5 * SECOND);
    expect(evictions).toHaveLength(refused + 1);
  });

  it.each([
    { from: 'the start', isDown: ({ record }) => record()?.announced },
    { from: 'the moment that its deletion was decided', isDown: ({ record }) => record()?.forced },
  ])('still has its grace period when no function runs from $from until after the deadline', async ({ isDown }) => {
    const db = { name: 'db', replicas: 1, budgets: [1] };
    const drain = await aWorkerWith([db], { drainTimeout: '1m', stopsIn: 25 * SECOND });
    const { simulation, deletions } = drain;
    const end = simulation.wire.intercept(({ process }) =>
      process.lane === 'leave' && isDown(drain) ? 'killed-before' : undefined,
    );
    drain.terminate();
    await simulation.runFor(2 * MINUTE);
    expect(deletions).toEqual([]);
    end();
    const releasedAt = await drain.released(3 * MINUTE);
    expect(releasedAt - deletions[0].at).toBeGreaterThan(25 * SECOND);
    expect(drain.left()).toEqual([]);
  });

  it('is given up on, and named, when it cannot be deleted either', async () => {
    const drain = await aWorkerWith([{ name: 'db', replicas: 1, budgets: [1] }], { drainTimeout: '1m' });
    const end = drain.simulation.wire.intercept(({ name }) =>
      name === 'kubernetes.deletePod' ? 'refused' : undefined,
    );
    drain.terminate();
    await drain.released(6 * MINUTE);
    end();
    await drain.simulation.settle();
    expect(drain.timelineText()).toMatch(/out of time, with pod shop\/db-\d+ still there/);
  });
});

describe('a drain', () => {
  it.each([
    { waitsFor: 'a budget', workload: { name: 'db', replicas: 1, budgets: [1] } },
    { waitsFor: 'a pod to end', workload: { name: 'job', replicas: 1, gracePeriod: 5 * MINUTE } },
  ])('that waits for $waitsFor is not kept busy by other pods that change or go', async ({ workload }) => {
    async function passesAmong(changes) {
      const { simulation, store, terminate } = await aWorkerWith([workload], { stopsIn: 2 * MINUTE });
      terminate();
      await simulation.runFor(10 * SECOND);
      const passes = countPasses(simulation);
      for (let change = 0; change < changes; change++) {
        store.announce('pods', undefined, { name: 'another', uid: `another-${change}` }, change % 2 === 1);
        await simulation.runFor(100);
      }
      await simulation.runFor(40 * SECOND - changes * 100);
      return passes();
    }
    const quiet = await passesAmong(0);
    expect(quiet).toBeLessThanOrEqual(6);
    expect(await passesAmong(400)).toBeLessThanOrEqual(quiet);
  });

  it('sleeps while its pods end one by one, and goes on as soon as the last has', async () => {
    const drain = await aWorkerWith([{ name: 'job', replicas: 20, gracePeriod: 5 * MINUTE }], { stopsIn: 2 * MINUTE });
    const { simulation, store, worker } = drain;
    drain.terminate();
    await simulation.runFor(5 * SECOND);
    const passes = countPasses(simulation);
    for (const pod of podsOf(simulation, 'job').filter(({ node }) => node === worker.id)) {
      await simulation.runFor(SECOND);
      store.pods.remove(pod);
    }
    expect(passes()).toBeLessThanOrEqual(4);
    await drain.released(1.5 * SECOND);
  });

  it.each([0, 2, 4, 6, 8])('that sleeps keeps no other from beginning, %d seconds on', async (later) => {
    const drain = await aWorkerWith([{ name: 'db', replicas: 1, budgets: [1] }], { workers: 3 });
    const { simulation } = drain;
    drain.terminate();
    await simulation.runFor((20 + later) * SECOND);
    const { id } = launched(simulation, WORKERS, 1);
    simulation.terminate(id, { shrink: true });
    await simulation.until('the other is cordoned', () => nodeOf(simulation, id).isCordoned, 5 * SECOND);
  });

  it('moves critical pods within their budget, from half time, although an ordinary one is held to the end', async () => {
    const dns = { name: 'dns', replicas: 2, isCritical: true, budgets: [1] };
    const drain = await aWorkerWith([dns, { name: 'db', replicas: 1, budgets: [1] }], { drainTimeout: '2m' });
    drain.terminate();
    await drain.released(2 * MINUTE);
    expect([appsOf(drain.evictions), appsOf(drain.deletions)]).toEqual([['db', 'db', 'dns', 'dns', 'db'], ['db']]);
  });

  it('moves ordinary pods before critical ones', async () => {
    const drain = await aWorkerWith([
      { name: 'dns', replicas: 1, isCritical: true },
      { name: 'web', replicas: 2 },
    ]);
    drain.terminate();
    await drain.simulation.until('DNS is evicted', () => appsOf(drain.evictions).includes('dns'), 10 * SECOND);
    expect(drain.left()).toEqual(['dns']);
  });

  it('asks nothing of finished, DaemonSet and static pods, and waits for none', async () => {
    const drain = await aWorkerWith([{ name: 'agent', replicas: 'daemon' }]);
    const { simulation, store, worker } = drain;
    const agent = podsOf(simulation, 'agent').find(({ node }) => node === worker.id);
    const another = (name, change) => store.pods.put({ ...agent, name, uid: name, labels: { app: name }, ...change });
    another('static', {});
    another('succeeded', { belongsToNode: false, phase: 'Succeeded', isReady: false });
    another('failed', { belongsToNode: false, phase: 'Failed', isReady: false });
    drain.terminate();
    await drain.released(2 * SECOND);
    expect(drain.left()).toEqual(['agent', 'static', 'succeeded', 'failed']);
    expect([...drain.evictions, ...drain.deletions]).toEqual([]);
  });

  it("waits for a running Job's pod that needs 90 seconds to stop, and no longer", async () => {
    const drain = await aWorkerWith([{ name: 'job', replicas: 1, gracePeriod: 2 * MINUTE }], { stopsIn: 90 * SECOND });
    const [pod] = podsOf(drain.simulation, 'job');
    drain.store.pods.put({ ...pod, replicaSet: undefined });
    const start = drain.terminate();
    expect((await drain.released(93 * SECOND)) - start).toBeGreaterThan(90 * SECOND);
    expect({ left: drain.left(), deletions: drain.deletions }).toEqual({ left: [], deletions: [] });
  });

  it('leaves alone a pod that is made again elsewhere, under the same name, before its eviction arrives', async () => {
    const { simulation, store, evictions, terminate } = await aWorkerWith([{ name: 'db', replicas: 1 }]);
    const [pod] = podsOf(simulation, 'db');
    const sameName = { ...pod, uid: store.newUid(), node: launched(simulation, WORKERS, 1).id };
    simulation.wire.onWrite(({ name }) => name === 'kubernetes.evict' && store.pods.put(sameName));
    terminate();
    await simulation.settle();
    expect(evictions.map(({ args }) => args[0].uid)).toEqual([pod.uid]);
    expect(podsOf(simulation, 'db')).toMatchObject([{ uid: sameName.uid, isTerminating: false }]);
  });

  it('shares one budget among many nodes, with one request a pod', async () => {
    const { simulation, evictions } = await aWorkerWith([], { workers: 6 });
    simulation.cluster.controllers.deploy({ name: 'web', replicas: 12, budgets: [11] });
    await simulation.runFor(5 * SECOND);
    for (const { id } of simulation.hosts.of(WORKERS).slice(1)) simulation.terminate(id, { shrink: true });
    await simulation.settle();
    expect(new Set(evictions.map(({ args }) => args[0].uid)).size).toBe(evictions.length);
    expect(servingPods(simulation, 'web')).toBe(12);
  });

  it('asks for the pods of one budget in turn, and for the others at once', async () => {
    const shared = { name: 'web', replicas: 12, budgets: [0] };
    const { simulation, evictions, terminate, released } = await aWorkerWith([shared, { name: 'job', replicas: 12 }]);
    const sent = { web: [], job: [] };
    simulation.wire.intercept(({ name, args }) => {
      if (name === 'kubernetes.evict') sent[args[0].labels.app].push(evictions.length);
    });
    terminate();
    await released(10 * SECOND);
    const arrivedBefore = (count) => appsOf(evictions.slice(0, count)).filter((app) => app === 'web').length;
    expect(sent.web.map(arrivedBefore)).toEqual([...Array(12).keys()]);
    expect(sent.job).toEqual(Array(12).fill(0));
  });

  it('lets an eviction that gets no answer hold up the others of its budget for a second only', async () => {
    const { simulation, evictions, terminate } = await aWorkerWith([{ name: 'web', replicas: 4, budgets: [0] }]);
    const [stuck] = podsOf(simulation, 'web');
    simulation.wire.intercept(({ name, args }) =>
      name === 'kubernetes.evict' && args[0].uid === stuck.uid ? 'unanswered' : undefined,
    );
    terminate();
    await simulation.until('the others are evicted', () => evictions.length === 3, 3 * SECOND);
  });

  it('asks for the last pod of a budget, though the evictions of all the others get no answer', async () => {
    const { simulation, evictions, terminate } = await aWorkerWith([{ name: 'web', replicas: 30, budgets: [0] }]);
    const last = podsOf(simulation, 'web').at(-1);
    simulation.wire.intercept(({ name, args }) =>
      name === 'kubernetes.evict' && args[0].uid !== last.uid ? 'unanswered' : undefined,
    );
    terminate();
    await simulation.until('it is evicted', () => evictions.length > 0, 10 * SECOND);
  });

  it('does not delay another node until a long queue of slow evictions has ended', async () => {
    const web = { name: 'web', replicas: 90, budgets: [0] };
    const drain = await aWorkerWith([web], { workers: 3, alter: slowed('evict', 500) });
    const { simulation } = drain;
    drain.terminate();
    await simulation.runFor(5 * SECOND);
    const { id } = launched(simulation, WORKERS, 1);
    simulation.terminate(id, { shrink: true });
    await simulation.until('it is cordoned', () => nodeOf(simulation, id).isCordoned, 10 * SECOND);
    expect(drain.left()).not.toEqual([]);
  });

  it('asks at once for all the pods of a queue that are out of time', async () => {
    const web = { name: 'web', replicas: 90, budgets: [0], gracePeriod: 30 * SECOND };
    const drain = await aWorkerWith([web], { drainTimeout: '40s', alter: slowed('evict', 500) });
    drain.terminate();
    await drain.simulation.until('all are evicted', () => drain.evictions.length === 90, 16 * SECOND);
  });
});

describe('a node whose kubelet is gone', () => {
  async function unreachableWith(workloads) {
    const drain = await aWorkerWith(workloads, { drainTimeout: '3m' });
    drain.worker.machine.stopKubelet();
    await drain.simulation.until('it is not Ready', () => !nodeOf(drain.simulation, drain.worker.id).isReady);
    return drain;
  }

  it('has its budgets honoured until the deadline, which a grace period of seven days does not extend', async () => {
    const drain = await unreachableWith([
      { name: 'db', replicas: 1, budgets: [1], gracePeriod: 7 * DAY },
      { name: 'slow', replicas: 1, gracePeriod: 7 * DAY },
    ]);
    const start = drain.terminate();
    await drain.released(3 * MINUTE + 5 * SECOND);
    // The first two are sent side by side.
    expect(appsOf(drain.evictions).toSorted()).toEqual(['db', 'db', 'db', 'db', 'slow']);
    expect(appsOf(drain.deletions)).toEqual(['db']);
    expect(drain.deletions[0].at - start).toBeGreaterThanOrEqual(3 * MINUTE);
    await drain.simulation.settle();
  });

  it('is terminated once the grace periods of its pods have run out, without a wait for their volumes', async () => {
    const drain = await unreachableWith([
      { name: 'db', replicas: 1, hasVolume: true },
      { name: 'dns', replicas: 1, isCritical: true },
    ]);
    const start = drain.terminate();
    expect((await drain.released(33 * SECOND)) - start).toBeGreaterThan(30 * SECOND);
  });
});
