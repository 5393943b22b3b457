import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION, REPLACE_ANNOTATION } from '../../../../shared/core/names.ts';
import { pause, replace, resume } from '../../operator.ts';
import { annotate, deployGroup } from '../../user-edits.ts';
import { inService, instances, stateOf } from '../../world/actual-state.ts';
import { nodeOf, recordCalls, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, DB, launches, podsOn, states, untilGone, WEB, waitsText } from '../support/replacement.ts';

describe('a voluntary replacement', () => {
  it('launches first, also in a group at its maximum, and drains only once the successor is Ready', async () => {
    const { simulation, ids } = await aBusyCluster();
    replace(simulation, ids[0]);
    await simulation.until('it is cordoned', () => nodeOf(simulation, ids[0]).isCordoned);
    expect(states(simulation)).toEqual(['Standby', 'InService', 'InService']);

    await untilGone(simulation, ids[0]);
    expect([states(simulation).length, launches(simulation)]).toEqual([2, 3]);
    expect(simulation.cluster.store.events).toContainEqual(
      expect.objectContaining({ node: ids[0], reason: 'Replacing' }),
    );
  });

  it.each([
    { maxSurge: 1, maxUnavailable: 0 },
    { maxSurge: 2, maxUnavailable: 1 },
    { maxSurge: 0, maxUnavailable: 1 },
  ])('of a whole group uses its limits, and no more: %j', async (group) => {
    const { simulation, ids } = await aBusyCluster({ workers: 4, group });
    for (const id of ids) annotate(simulation, id, REPLACE_ANNOTATION);
    const seen = { maxSurge: 0, maxUnavailable: 0 };
    await simulation.until('all are new', () => {
      const held = instances(simulation, WORKERS).filter(({ state }) => !state.startsWith('Terminating'));
      const open = held.map(({ id }) => nodeOf(simulation, id)).filter((node) => node?.isReady && !node.isCordoned);
      seen.maxSurge = Math.max(seen.maxSurge, held.length - 4);
      seen.maxUnavailable = Math.max(seen.maxUnavailable, 4 - open.length);
      return ids.every((id) => !stateOf(simulation, id));
    });
    await simulation.settle();
    expect(seen).toEqual(group);
    expect(launches(simulation)).toBe(8);
  });

  it('leaves its node serving, and says so, for as long as no successor comes', async () => {
    const { simulation, ids } = await aBusyCluster();
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    replace(simulation, ids[0]);
    await simulation.runFor(15 * MINUTE);
    expect([nodeOf(simulation, ids[0]).isCordoned, podsOn(simulation, ids[0])]).toEqual([false, 2]);
    expect(waitsText(simulation)).toMatch(/replacement-pending: .*has 2 other nodes Ready, not 1/);

    simulation.cloud.faults.clear('no-capacity');
    await untilGone(simulation, ids[0]);
  });

  it.each([0, 1, 4])('ends at the size that an autoscaler sets meanwhile: %i', async (size) => {
    const { simulation, ids } = await aBusyCluster({ group: { maxSize: 4, forceReplacement: true } });
    replace(simulation, ids[0]);
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) === 'Standby');
    simulation.scale(size);
    await untilGone(simulation, ids[0]);
    expect(inService(simulation, WORKERS)).toHaveLength(size);
  });

  it('forces no pod unless its group opts in', async () => {
    const unforced = await aBusyCluster({ workload: DB });
    replace(unforced.simulation, unforced.ids[0]);
    await unforced.simulation.runFor(5 * MINUTE);
    expect(waitsText(unforced.simulation)).toMatch(/disruption-budget: .*shop\/db/);
    expect(podsOn(unforced.simulation, unforced.ids[0])).toBeGreaterThan(0);

    const { simulation, ids } = await aBusyCluster({ workload: DB, group: { forceReplacement: true } });
    replace(simulation, ids[0]);
    await untilGone(simulation, ids[0]);
  });

  it('does not choose a held Node, nor one whose pods must not be disrupted', async () => {
    const workload = { name: 'job', replicas: 1, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
    const { simulation, ids } = await aBusyCluster({ workload });
    const idle = ids.find((id) => podsOn(simulation, id) === 0);
    const release = annotate(simulation, idle, HOLD_ANNOTATION);
    for (const id of ids) replace(simulation, id);
    await simulation.runFor(MINUTE);
    expect(states(simulation)).toEqual(['InService', 'InService']);
    expect(waitsText(simulation)).toMatch(/replacement-held: .*annotation muster\/hold/);
    expect(waitsText(simulation)).toMatch(/replacement-held: .*pod shop\/job/);

    release();
    await simulation.until('it has gone', () => !stateOf(simulation, idle));
  });

  it('drains a node with volumes only when its zone has another', async () => {
    const { simulation, ids } = await aBusyCluster({
      workers: 1,
      group: { maxSize: 4 },
      workload: { name: 'db', replicas: 1, hasVolume: true },
    });
    simulation.cloud.faults.add({ kind: 'no-capacity', zone: instances(simulation, WORKERS)[0].zone });
    replace(simulation, ids[0]);
    await simulation.runFor(2 * MINUTE);
    expect(states(simulation)).toEqual(['Standby', 'InService']);
    expect(waitsText(simulation)).toMatch(/replacement-held: .*has no other Ready node/);

    const { nodes } = simulation.cluster.store;
    const taint = (id, taints) => nodes.put({ ...nodes.get(id), taints });
    const { zone } = instances(simulation, WORKERS)[0];
    const newcomers = () =>
      instances(simulation, WORKERS).flatMap((each) =>
        each.id !== ids[0] && each.zone === zone && nodes.get(each.id) ? each.id : [],
      );
    simulation.cloud.faults.clear('no-capacity');
    simulation.scale(3);
    await simulation.until('its zone has another', () => newcomers().length > 0);
    taint(newcomers()[0], [{ key: 'gpu', effect: 'NoSchedule' }]);
    await simulation.runFor(2 * MINUTE);
    expect(stateOf(simulation, ids[0])).toBe('Standby');

    taint(newcomers()[0], []);
    await untilGone(simulation, ids[0]);
  });

  it('launches first after all when a deploy takes away the allowance to drain first', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxSurge: 0, maxUnavailable: 1, maxSize: 3 } });
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    simulation.scale(3);
    replace(simulation, ids[0]);
    await simulation.runFor(10 * SECOND);
    deployGroup(simulation, { maxSurge: 1, maxUnavailable: 0 });
    simulation.cloud.faults.clear('no-capacity');
    await untilGone(simulation, ids[0]);
  });

  it('uncordons its node under a pause, and goes on afterwards', async () => {
    const { simulation, ids } = await aBusyCluster({ workload: DB, group: { forceReplacement: true } });
    const pods = podsOn(simulation, ids[0]);
    replace(simulation, ids[0]);
    await simulation.until('it is cordoned', () => nodeOf(simulation, ids[0]).isCordoned);
    pause(simulation, WORKERS);
    await simulation.runFor(4 * MINUTE);
    expect([nodeOf(simulation, ids[0]).isCordoned, podsOn(simulation, ids[0])]).toEqual([false, pods]);
    expect(waitsText(simulation)).toContain('muster resume general');

    resume(simulation, WORKERS);
    await untilGone(simulation, ids[0]);
  });
});

describe('an instance on Standby', () => {
  async function aStuckReplacement() {
    const { simulation, ids } = await aBusyCluster({ workload: DB });
    replace(simulation, ids[0]);
    await simulation.until('it is cordoned', () => nodeOf(simulation, ids[0]).isCordoned);
    return { simulation, id: ids[0] };
  }

  it.each(['terminate', 'stop'])('is cleaned up, with no second successor, after EC2 is told to %s it', async (end) => {
    const { simulation, id } = await aStuckReplacement();
    simulation.cloud.ec2[end](id);
    await untilGone(simulation, id);
    expect(launches(simulation)).toBe(3);
  });

  it('does not hold up a teardown', async () => {
    const { simulation } = await aStuckReplacement();
    await simulation.tearDown('DELETE_IN_PROGRESS', 90 * SECOND);
  });

  it.each(['running', 'paused'])('does not hold up the deletion of a group that is %s', async (state) => {
    const { simulation, ids } = await aBusyCluster({ workload: { ...WEB, budgets: state === 'paused' ? [] : [4] } });
    replace(simulation, ids[0]);
    await simulation.until('it is on Standby', () => stateOf(simulation, ids[0]) === 'Standby');
    if (state === 'paused') pause(simulation, WORKERS);
    simulation.cloud.autoScaling.emptyGroup(WORKERS);
    await simulation.until('the group is empty', () => states(simulation).length === 0, 5 * MINUTE);
  });

  it('is left alone when somebody else put it there', async () => {
    const { simulation, ids } = await aBusyCluster();
    simulation.cloud.autoScaling.enterStandby(WORKERS, [ids[0]], { shrink: true });
    const terminations = recordCalls(simulation, 'autoscaling.TerminateInstanceInAutoScalingGroup');
    await simulation.runFor(8 * MINUTE);
    expect([terminations, stateOf(simulation, ids[0])]).toEqual([[], 'Standby']);
  });
});

describe('a function that is killed after any one side effect of a replacement', () => {
  async function runLifecycle(begin, fatal) {
    const { simulation, ids } = await aBusyCluster({ workers: 1, workload: { ...WEB, replicas: 1, budgets: [] } });
    const effects = [];
    simulation.wire.intercept(({ process, isWrite, service, name, args }) => {
      const isKept = service === 'leases' || JSON.stringify(args).includes('"partition":"report"');
      return process.lane === 'reconcile' && isWrite && !isKept && effects.push(name) === fatal
        ? 'killed-after'
        : undefined;
    });
    begin(simulation, ids[0]);
    await untilGone(simulation, ids[0]);
    return { effects, end: { states: states(simulation), launches: launches(simulation) } };
  }

  it.each([
    ['a request', replace],
    ['a Spot warning', ({ cloud }, id) => cloud.ec2.interrupt(id)],
  ])('loses no instance and launches no second one after %s', async (_, begin) => {
    const { effects } = await runLifecycle(begin);
    expect(effects).toContain('autoscaling.EnterStandby');
    for (const [index, name] of effects.entries()) {
      const { end } = await runLifecycle(begin, index + 1);
      expect(end, `killed after side effect ${index + 1}, ${name}`).toEqual({ states: ['InService'], launches: 2 });
    }
  });
});

describe('the checks catch a reconcile lane that misreads', () => {
  const MISREADINGS = {
    'over its maxSurge': (worker) => ({ ...worker, settings: { ...worker.settings, maxSurge: 9 } }),
    'before its successor had joined': (worker) => ({ ...worker, group: { ...worker.group, desired: 0 } }),
    'without cause': (worker) => ({ ...worker, request: { at: 0 } }),
  };

  it.each(Object.keys(MISREADINGS))('and so replaces a worker %s', async (harm) => {
    let isMisreading = false;
    // The real lane has not read the pods of a worker that it would leave alone.
    const misreadOne = (worker) => ({ ...MISREADINGS[harm](worker), pods: [] });
    const misread = (world) => (isMisreading ? { ...world, workers: world.workers.map(misreadOne) } : world);
    const lane = (real) => (real.name === 'reconcile' ? { ...real, plan: (world) => real.plan(misread(world)) } : real);
    const { simulation, ids } = await aBusyCluster({ alter: { lane } });
    await simulation.runFor(2 * MINUTE);
    isMisreading = true;
    if (harm !== 'without cause') replace(simulation, ids[0]);
    if (harm === 'over its maxSurge') replace(simulation, ids[1]);
    await expect(simulation.runFor(2 * MINUTE)).rejects.toThrow(harm);
  });
});
