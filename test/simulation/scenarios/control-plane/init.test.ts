import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { CLUSTER_ID, inits } from '../../../../shared/store/table/cluster.ts';
import { inService, isInitialised, outcome, stateOf, targets } from '../../world/actual-state.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  failing,
  givenLaunch,
  launched,
  nodeOf,
  reasonsOf,
  recordCalls,
  scriptsRun,
  taking,
  WORKERS,
} from '../support/cluster.ts';

describe('the first control-plane node', () => {
  it('runs init once, and the others join it', async () => {
    const simulation = await aCluster({ controlPlanes: 3, workers: 2 });
    expect(simulation.hosts.of(CONTROL_PLANE).map(scriptsRun)).toEqual([
      ['prepare', 'init'],
      ['prepare', 'join'],
      ['prepare', 'join'],
    ]);
    expect(simulation.cluster.store.nodes.list().map((node) => node.isReady)).toEqual(Array(5).fill(true));
  });

  it('is no target while init runs, and succeeds although its target turns healthy minutes later', async () => {
    const simulation = anAccount({ controlPlanes: 3 }).create(1);
    simulation.cloud.faults.add({ kind: 'slow-targets', delay: 12 * MINUTE });
    await simulation.until('init runs', () => simulation.network.clusters.length > 0);
    const first = launched(simulation, CONTROL_PLANE);
    expect(targets(simulation)).toEqual([]);

    await simulation.until('it is in service', () => stateOf(simulation, first.id) === 'InService', MINUTE);
    expect(targets(simulation)).toMatchObject([{ state: 'initial' }]);
    await simulation.settle();
    expect(simulation.hosts.all.size).toBe(4);
  });

  it('is not recorded as a success when init fails after its API came up, and is replaced', async () => {
    const simulation = anAccount().create(0);
    givenLaunch(simulation, CONTROL_PLANE, 0, failing('finish'));
    await simulation.until('it is off', () => simulation.hosts.of(CONTROL_PLANE)[0]?.isOn === false);
    expect(isInitialised(simulation)).toBe(false);

    await simulation.settle();
    expect(outcome(simulation, 'join', launched(simulation, CONTROL_PLANE).id)).toMatchObject({
      result: 'abandoned',
      output: expect.stringContaining('error execution phase finish'),
    });
    expect(simulation.cluster.firstNode).toBe(launched(simulation, CONTROL_PLANE, 1).id);
  });

  it('hands init over only once it is confirmed terminated', async () => {
    const simulation = anAccount({ controlPlanes: 3 }).create(0);
    givenLaunch(simulation, CONTROL_PLANE, 0, taking(5 * MINUTE, 'start-api'));
    await simulation.until('init runs', () => simulation.network.clusters.length > 0);
    const first = launched(simulation, CONTROL_PLANE);
    simulation.unlisted.add(first.id);
    simulation.cloud.faults.add({ kind: 'short-answers', action: 'DescribeInstances' });
    await simulation.runFor(2 * MINUTE);
    expect(simulation.hosts.of(CONTROL_PLANE).flatMap(scriptsRun)).toEqual(['prepare', 'init']);

    simulation.unlisted.clear();
    simulation.cloud.faults.clear();
    simulation.kill(first.id);
    await simulation.settle();
    expect(simulation.network.clusters).toHaveLength(2);
    expect(inService(simulation, CONTROL_PLANE)).not.toContain(first.id);
  });

  it.each([
    ['no control-plane node answers', 'manual', false, []],
    ['the table has lost its init record too', 'manual', true, []],
    ['a recovery finds no init record', 'automatic', true, ['prepare', 'restore']],
  ])('is never followed by another init when %s', async (_, recovery, isRecordLost, scripts) => {
    const simulation = await aCluster({ settings: { recovery } });
    simulation.mayLoseQuorum = true;
    simulation.kill(launched(simulation, CONTROL_PLANE).id);
    if (isRecordLost) await simulation.storage.table.write([inits.remove(CLUSTER_ID)]);
    await simulation.runFor(30 * MINUTE);
    expect(scriptsRun(launched(simulation, CONTROL_PLANE, 1))).toEqual(scripts);
    expect(simulation.hosts.of(CONTROL_PLANE).filter(({ actions }) => actions.includes('found'))).toHaveLength(1);
  });

  it('keeps workers waiting for longer than their deadline and their hook, with a reason', async () => {
    const timers = { hookTimeout: '3m', joinDeadline: '2m' };
    const simulation = anAccount({ settings: { timers } }).create(2);
    simulation.cloud.autoScaling.setSuspended(CONTROL_PLANE, ['Launch'], true);
    await simulation.runFor(10 * MINUTE);
    const worker = launched(simulation, WORKERS);
    expect(reasonsOf(simulation, worker.id)).toEqual(['cluster-not-initialised']);

    simulation.cloud.autoScaling.setSuspended(CONTROL_PLANE, ['Launch'], false);
    await simulation.settle();
    expect(simulation.hosts.of(WORKERS).map(({ id }) => id)).toEqual(inService(simulation, WORKERS));
  });
});

describe('the network', () => {
  it('is tried again until its chart installs, while workers wait and control-plane nodes do not', async () => {
    const simulation = anAccount({ controlPlanes: 3 }).create(1);
    simulation.helm.failure = 'the repository cannot be reached';
    await simulation.runFor(12 * MINUTE);
    expect(inService(simulation, CONTROL_PLANE)).toHaveLength(3);
    expect(reasonsOf(simulation, 'cilium')).toEqual(['addon-backoff']);
    expect(reasonsOf(simulation, launched(simulation, WORKERS).id)).toEqual(['network-not-applied']);

    simulation.helm.failure = undefined;
    await simulation.settle();
    expect(simulation.hosts.of(WORKERS)).toHaveLength(1);
  });

  it('is installed although an earlier Helm left its revision pending', async () => {
    const simulation = anAccount().create(1);
    const installs = recordCalls(simulation, 'helm.install');
    await simulation.until('Helm runs', () => installs.length > 0);
    simulation.network.isApiDown = true;
    await simulation.runFor(5 * SECOND);
    simulation.network.isApiDown = false;
    await simulation.settle();
    expect(installs).toHaveLength(2);
  });

  it('is not waited for when it is none, until the user has brought one', async () => {
    const simulation = await aCluster({ workers: 1, settings: { network: 'none' } });
    expect(nodeOf(simulation, launched(simulation, WORKERS).id)?.isReady).toBe(false);

    simulation.cluster.store.installNetwork();
    givenLaunch(simulation, WORKERS, 1, taking(MINUTE, 'ready'));
    simulation.scale(2);
    await simulation.runFor(MINUTE);
    expect(reasonsOf(simulation, launched(simulation, WORKERS, 1).id)).toEqual(['node-not-ready']);
    await simulation.settle();
  });
});
