import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION } from '../../../../shared/core/names.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deploy, deployWorkers } from '../../deploys.ts';
import { pause, resume, roll } from '../../operator.ts';
import { annotate } from '../../user-edits.ts';
import { inService } from '../../world/actual-state.ts';
import { aCluster, recordCalls, taking, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, launches, sizes, states, survivors, untilHalted, waitsText } from '../support/replacement.ts';

const onStandby = (simulation) => states(simulation).filter((state) => state === 'Standby').length;

/** The workers for which the reconcile lane begins a replacement, by pass, and those that it asks about. */
function watchReconcile() {
  const seen = { begun: [], pods: new Set(), machines: new Set() };
  const noting = (ids, read) => (wanted) => {
    for (const id of wanted) ids.add(id);
    return read(wanted);
  };
  const clients = (real, { process }) => {
    if (process.lane !== 'reconcile') return real;
    const kubernetes = (host) =>
      new Proxy(real.kubernetes(host), {
        get: (api, method) => (method === 'podsOn' ? noting(seen.pods, api.podsOn) : api[method]),
      });
    return { ...real, kubernetes, ec2: { ...real.ec2, machines: noting(seen.machines, real.ec2.machines) } };
  };
  const plan = (real) => (world) => {
    const planned = real.plan(world);
    const begun = planned.actions.filter(
      ({ kind, replacement }) => kind === 'record-replacement' && replacement.at === world.now,
    );
    if (begun.length > 0) seen.begun.push(begun.map(({ replacement }) => replacement.group));
    return planned;
  };
  return { seen, alter: { clients, lane: (real) => ({ ...real, plan: plan(real) }) } };
}

describe('a rollout', () => {
  it('begins as many replacements in one pass as its percentages allow, after the canary', async () => {
    const { seen, alter } = watchReconcile();
    const group = { maxSurge: '30%', maxUnavailable: '30%' };
    const { simulation, ids } = await aBusyCluster({ workers: 7, group, alter });
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.settle();

    // The canary still has one of the three places that maxSurge gives.
    expect(seen.begun.slice(0, 2).map(({ length }) => length)).toEqual([1, 2 + 2]);
    expect([survivors(simulation, ids), launches(simulation), sizes(simulation).desired]).toEqual([[], 14, 7]);
  });

  it('keeps to its limits when every third write fails or loses its answer', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 6, group: { maxSurge: 3, maxUnavailable: 1 } });
    let writes = 0;
    const end = simulation.wire.intercept(({ name, process }) => {
      if (process.lane !== 'reconcile' || !/table\.write|EnterStandby/.test(name) || ++writes % 3 > 0) return undefined;
      return writes % 2 === 0 ? 'refused' : 'answer-lost';
    });
    roll(simulation, WORKERS);
    await simulation.until('all are replaced', () => survivors(simulation, ids).length === 0, 30 * MINUTE);
    end();
    await simulation.settle();

    expect([launches(simulation), sizes(simulation).desired]).toEqual([12, 6]);
  });

  it('rolls two groups side by side', async () => {
    const { seen, alter } = watchReconcile();
    const group = { minSize: 3, maxSize: 3, maxSurge: 2 };
    const simulation = await aCluster({
      workers: 3,
      alter,
      settings: { nodeGroups: { general: group, second: group } },
    });
    const ids = [WORKERS, 'second'].flatMap((name) => inService(simulation, name));
    deploy(simulation, { nodeGroups: { general: { ...group, diskSize: 80 }, second: { ...group, diskSize: 80 } } });
    await simulation.settle();

    expect(seen.begun[0].toSorted()).toEqual([WORKERS, 'second']);
    expect([ids.length, survivors(simulation, ids)]).toEqual([6, []]);
  });

  it('goes on past the workers that are held', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 7, group: { maxSurge: 2 } });
    const annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
    for (const [index, pinnedTo] of ids.slice(0, 4).entries())
      simulation.cluster.controllers.deploy({ name: `job-${index}`, replicas: 1, pinnedTo, annotations });
    annotate(simulation, ids[4], HOLD_ANNOTATION);
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.until('the others are replaced', () => survivors(simulation, ids).length === 5);
    await simulation.runFor(2 * MINUTE);

    expect(survivors(simulation, ids)).toEqual(ids.slice(0, 5));
    expect(waitsText(simulation).match(/replacement-held/g)).toHaveLength(5);
  });

  it('asks only about the workers whose turn it is, and counts them all', async () => {
    const { seen, alter } = watchReconcile();
    const { simulation, ids } = await aBusyCluster({ workers: 10, alter });
    await simulation.runFor(MINUTE);
    seen.machines.clear();
    simulation.hosts.profileOf = () => taking(3 * MINUTE, 'prepare');
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.runFor(2 * MINUTE);

    expect([[...seen.pods], ids.filter((id) => seen.machines.has(id))]).toEqual([[ids[0]], ids.slice(0, 3)]);
    expect(simulation.cluster.store.manifests.get('ScalingGroup general').status.outdated).toBe(10);
  });

  it.each([
    ['one of the sample', 0, 1],
    ['outside the sample', 3, 4],
  ])('spares a machine that is current though its template is not: %s', async (_, index, kept) => {
    let spared: string | undefined;
    const clients = (real) => {
      const read = (machine) =>
        machine.id === spared ? { ...machine, machineHash: simulation.spec.groups[1].machineHash } : machine;
      return { ...real, ec2: { ...real.ec2, machines: async (ids) => (await real.ec2.machines(ids)).map(read) } };
    };
    const { simulation, ids } = await aBusyCluster({ workers: 5, alter: { clients } });
    spared = ids[index];
    for (const id of ids.slice(0, index)) annotate(simulation, id, HOLD_ANNOTATION);
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.until('the others are replaced', () => survivors(simulation, ids).length <= kept);
    await simulation.runFor(MINUTE);

    expect(survivors(simulation, ids)).toEqual(ids.slice(0, kept));
  });

  it('undoes every replacement under way, one at a time, when it halts', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 6, group: { maxSurge: 4 } });
    const evictions = recordCalls(simulation, 'kubernetes.evict');
    // With one current node, the rollout needs no canary.
    const kept = ids.slice(1).map((id) => annotate(simulation, id, HOLD_ANNOTATION));
    roll(simulation, WORKERS);
    await simulation.until('one is replaced', () => survivors(simulation, ids).length === 5);
    const before = inService(simulation, WORKERS);
    evictions.length = 0;
    simulation.hosts.profileOf = () => taking(2 * MINUTE, 'prepare');
    for (const release of kept) release();
    await simulation.until('four are under way', () => onStandby(simulation) === 4);
    pause(simulation, WORKERS);
    await simulation.until('their successors are launching', () => launches(simulation) === 11);
    deployWorkers(simulation, BROKEN);
    await simulation.runFor(30 * SECOND);
    // The group launches another in its place, which is the canary.
    simulation.hosts.profileOf = () => undefined;
    simulation.kill(simulation.hosts.of(WORKERS).at(-1).id);
    await simulation.until('it halts', () => waitsText(simulation).includes('rollout-halted'));
    resume(simulation, WORKERS);
    let most = 0;
    simulation.wire.onWrite(() => {
      most = Math.max(most, simulation.storage.records('replacement').filter(({ rollback }) => rollback).length);
    });
    await untilHalted(simulation);

    expect([inService(simulation, WORKERS), sizes(simulation).desired, evictions.length, most]).toEqual([
      before,
      6,
      0,
      1,
    ]);
  });
});
