/** The leave lane's side of a replacement. The tests stand in for the reconcile lane. */
import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { EXCLUSION_LABEL } from '../../../../shared/spec/labels.ts';
import { stateOf } from '../../world/actual-state.ts';
import { launched, nodeOf, recordCalls, WORKERS } from '../support/cluster.ts';
import { aWorkerWith, pauseWorkers, requestDrain, servingPods, setCordon } from '../support/drain.ts';

const WEB = { name: 'web', replicas: 2 };
const HELD = { name: 'db', replicas: 1, budgets: [1] };

describe('a worker with a drain request', () => {
  it('is drained while in service, and its hook then completes at once', async () => {
    const drain = await aWorkerWith([{ ...WEB, hasVolume: true }]);
    const { simulation, worker } = drain;
    const wakes = recordCalls(simulation, 'queues.wake');
    const lift = requestDrain(simulation, worker.id);
    await simulation.until('it is drained', () => drain.record()?.isEmptied, 15 * SECOND);
    expect(nodeOf(simulation, worker.id)).toMatchObject({ isCordoned: true, volumes: [] });
    await simulation.runFor(SECOND);
    expect(wakes.map(({ args }) => args[0])).toContain('reconcile');
    expect({ left: drain.left(), state: stateOf(simulation, worker.id) }).toEqual({ left: [], state: 'InService' });

    drain.terminate();
    lift();
    await drain.released(2 * SECOND);
    await simulation.settle();
    expect(drain.events()).toEqual([
      'Draining',
      'Cordoned',
      'Drained',
      'AwaitingVolumes',
      'VolumesDetached',
      'Emptied',
      'Terminating',
    ]);
  });

  it('stays blocked past any deadline, and has the whole timeout once its group terminates it', async () => {
    const drain = await aWorkerWith([HELD, WEB], { drainTimeout: '2m' });
    const { simulation, worker, deletions } = drain;
    requestDrain(simulation, worker.id);
    await simulation.runFor(5 * MINUTE);
    expect([drain.left(), drain.reasons(), deletions]).toEqual([['db'], ['disruption-budget'], []]);
    const start = drain.terminate();
    await drain.released(2 * MINUTE);
    expect(deletions[0].at - start).toBeGreaterThanOrEqual(90 * SECOND);
  });

  it('is forced at the deadline when it may be', async () => {
    const drain = await aWorkerWith([HELD], { drainTimeout: '2m' });
    requestDrain(drain.simulation, drain.worker.id, { mayForce: true });
    await drain.simulation.until('it is drained', () => drain.record()?.isEmptied, 2 * MINUTE);
    expect([drain.left(), drain.deletions.length]).toEqual([[], 1]);
  });

  it('does not count as drained while the API does not answer, and that time does not count', async () => {
    const drain = await aWorkerWith([WEB], { drainTimeout: '1m' });
    const { simulation, worker } = drain;
    const end = simulation.wire.intercept(({ name }) => (name === 'kubernetes.podsOn' ? 'refused' : undefined));
    requestDrain(simulation, worker.id, { mayForce: true });
    await simulation.runFor(2 * MINUTE);
    expect([drain.record().isEmptied, drain.reasons()]).toEqual([undefined, ['source-unknown']]);
    end();
    await simulation.until('it is drained', () => drain.record().isEmptied, 2 * MINUTE);
    expect([drain.left(), nodeOf(simulation, worker.id).isCordoned, drain.deletions]).toEqual([[], true, []]);
  });

  it('is cordoned again when somebody uncordons it before it is terminated', async () => {
    const { simulation, worker, record } = await aWorkerWith([]);
    requestDrain(simulation, worker.id);
    await simulation.until('it is drained', () => record()?.isEmptied);
    setCordon(simulation, worker.id, false);
    await simulation.until(
      'it is drained again',
      () => nodeOf(simulation, worker.id).isCordoned && record().isEmptied,
      MINUTE,
    );
  });

  it('is drained again when pods land on it before it is terminated', async () => {
    const drain = await aWorkerWith([]);
    const { simulation, worker } = drain;
    requestDrain(simulation, worker.id);
    await simulation.until('it is drained', () => drain.record()?.isEmptied);
    setCordon(simulation, worker.id, false);
    simulation.cluster.controllers.deploy(WEB);
    await simulation.until('a pod is there', () => drain.left().length > 0);
    drain.terminate();
    await drain.released(10 * SECOND);
    expect([drain.left(), drain.evictions.length]).toEqual([[], 1]);
  });

  it.each([false, true])(
    'is left as it was found when that is cancelled (cordoned before: %s)',
    async (wasCordoned) => {
      const drain = await aWorkerWith([HELD]);
      const { simulation, worker } = drain;
      setCordon(simulation, worker.id, wasCordoned);
      const { labels, annotations } = nodeOf(simulation, worker.id);
      const lift = requestDrain(simulation, worker.id);
      await simulation.runFor(5 * SECOND);
      expect(nodeOf(simulation, worker.id)).toMatchObject({ isCordoned: true, labels: { [EXCLUSION_LABEL]: 'true' } });
      lift();
      await simulation.runFor(5 * SECOND);
      const node = nodeOf(simulation, worker.id);
      expect([node.isCordoned, node.labels, node.annotations]).toEqual([wasCordoned, labels, annotations]);
      expect([drain.record(), drain.reasons(), drain.events().at(-1)]).toEqual([undefined, [], 'DrainCancelled']);
    },
  );
});

describe('a worker that EC2 is reclaiming', () => {
  const slow = { ...HELD, gracePeriod: 90 * SECOND };

  it.each([
    { when: 'at once', before: () => undefined },
    { when: 'in a drain that has begun', before: (drain) => drain.terminate() },
    { when: 'in a paused group', before: (drain) => pauseWorkers(drain.simulation) },
  ])('gives a blocked pod its grace period before then: $when', async ({ before }) => {
    const drain = await aWorkerWith([slow, WEB], { stopsIn: 85 * SECOND });
    const { simulation, worker, deletions } = drain;
    before(drain);
    await simulation.runFor(20 * SECOND);
    const reclaimAt = simulation.clock.now() + 2 * MINUTE;
    requestDrain(simulation, worker.id, { mayForce: true, reclaimAt });
    await simulation.runFor(2 * SECOND);
    expect(drain.evictions.filter(({ args }) => args[0].labels.app === 'web')).toHaveLength(2);
    await simulation.until('it is empty', () => drain.left().length === 0, reclaimAt - simulation.clock.now());
    expect(deletions.map(({ at }) => Math.round((reclaimAt - at) / (5 * SECOND)) * 5)).toEqual([90]);
  });

  it('is cleaned up when it vanishes in mid-drain', async () => {
    const drain = await aWorkerWith([slow]);
    const { simulation, worker } = drain;
    const lift = requestDrain(simulation, worker.id, {
      mayForce: true,
      reclaimAt: simulation.clock.now() + 2 * MINUTE,
    });
    await simulation.runFor(10 * SECOND);
    simulation.kill(worker.id);
    await simulation.until('its Node is gone', () => !nodeOf(simulation, worker.id), 15 * SECOND);
    lift();
    await simulation.settle();
    expect(servingPods(simulation, 'db')).toBe(1);
  });

  it('has the first claim on a budget that it shares with another node', async () => {
    const { simulation, evictions, worker } = await aWorkerWith([], { workers: 3 });
    simulation.cluster.controllers.deploy({ name: 'web', replicas: 12, budgets: [11] });
    await simulation.runFor(5 * SECOND);
    const [calm, urgent] = [worker.id, launched(simulation, WORKERS, 1).id].sort();
    simulation.terminate(calm, { shrink: true });
    await simulation.until('a pod is evicted', () => evictions.length > 0);
    requestDrain(simulation, urgent, { mayForce: true, reclaimAt: simulation.clock.now() + 2 * MINUTE });
    await simulation.until('both are drained', () => evictions.length === 8);
    expect(evictions.slice(1, 5).map(({ args }) => args[0].node)).toEqual(Array(4).fill(urgent));
  });
});

describe('a pause', () => {
  it('keeps a voluntary drain from starting, and its time from running', async () => {
    const drain = await aWorkerWith([HELD, WEB], { drainTimeout: '2m' });
    const { simulation, worker, deletions } = drain;
    const resume = pauseWorkers(simulation);
    requestDrain(simulation, worker.id, { mayForce: true });
    await simulation.runFor(3 * MINUTE);
    expect([nodeOf(simulation, worker.id).isCordoned, drain.evictions, drain.reasons()]).toEqual([
      false,
      [],
      ['paused'],
    ]);

    resume();
    await simulation.runFor(MINUTE);
    const resumeAgain = pauseWorkers(simulation);
    await simulation.runFor(3 * MINUTE);
    resumeAgain();
    await simulation.runFor(MINUTE);
    expect([drain.left(), deletions]).toEqual([['db'], []]);
    await simulation.until('it is drained', () => drain.record().isEmptied, MINUTE);
  });

  it('lets a terminating worker be drained, but neither deletes nor abandons what is blocked', async () => {
    const drain = await aWorkerWith([HELD, WEB], { drainTimeout: '2m', stopsIn: 20 * SECOND });
    const { simulation, deletions } = drain;
    const resume = pauseWorkers(simulation);
    drain.terminate();
    await simulation.runFor(5 * MINUTE);
    expect([drain.left(), deletions, drain.reasons()]).toEqual([['db'], [], ['disruption-budget', 'paused']]);
    resume();
    await drain.released(MINUTE);
    expect([drain.left(), deletions.length]).toEqual([[], 1]);
  });
});
