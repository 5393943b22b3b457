import { describe, expect, it } from 'vitest';
import { SCALE_DOWN_DISABLED } from '../../../../functions/reconcile/nodes/scale-down-protection.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION } from '../../../../shared/core/names.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deploy, deployWorkers } from '../../deploys.ts';
import { pause, resume, roll } from '../../operator.ts';
import { annotate } from '../../user-edits.ts';
import { inService, stateOf } from '../../world/actual-state.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  failing,
  failNextCall,
  givenLaunch,
  nodeOf,
  recordCalls,
  taking,
  WORKERS,
} from '../support/cluster.ts';
import { aBusyCluster, DB, launches, states, waitsText } from '../support/replacement.ts';

const sizes = (simulation) => {
  const { minSize, desired } = simulation.cloud.autoScaling.group(WORKERS);
  return { minSize, desired };
};
const survivors = (simulation, ids) => ids.filter((id) => stateOf(simulation, id));
const isStandby = (simulation) => states(simulation).includes('Standby');

async function untilHalted(simulation) {
  await simulation.until('the rollout halts', () => waitsText(simulation).includes('rollout-halted'));
  await simulation.until('the group is as it was', () => states(simulation).every((state) => state === 'InService'));
}

describe('a creation', () => {
  it('ends though a roll is asked for while it lasts', async () => {
    const simulation = anAccount().create(1);
    await simulation.until('a worker serves', () => inService(simulation, WORKERS).length > 0);
    roll(simulation, WORKERS);

    await simulation.settle();

    expect(inService(simulation, WORKERS)).toEqual([simulation.hosts.of(WORKERS)[1].id]);
  });
});

describe('a deploy', () => {
  it.each([
    ['machine settings', { diskSize: 80 }],
    ['node settings', { commands: { beforeJoin: ['true'] } }],
  ])('of other %s replaces each worker of the group once, and nothing else', async (_, change) => {
    const { simulation, ids } = await aBusyCluster();
    deployWorkers(simulation, change);
    await simulation.settle();

    expect(survivors(simulation, ids)).toEqual([]);
    expect([launches(simulation), simulation.hosts.of(CONTROL_PLANE).length]).toEqual([4, 1]);
  });

  it('replaces nothing when only labels and limits change, or a later Muster writes another launch template', async () => {
    const { simulation, ids } = await aBusyCluster();
    const [, group] = simulation.spec.groups;
    simulation.account.putGroup({ ...group, machineHash: 'only to make a version' });
    deployWorkers(simulation, { maxSize: 9, labels: { team: 'web' } });
    await simulation.runFor(3 * MINUTE);

    expect(simulation.cloud.autoScaling.group(WORKERS).template.Version).toBe('3');
    expect(inService(simulation, WORKERS)).toEqual(ids);
    expect(waitsText(simulation)).toBe('');
  });

  it('replaces a node that was launched between the new spec and the new launch template', async () => {
    const simulation = await aCluster();
    deployWorkers(simulation, { diskSize: 80 });
    simulation.scale(1);
    await simulation.settle();

    expect(inService(simulation, WORKERS)).toEqual([simulation.hosts.of(WORKERS)[1].id]);
  });

  it.each([
    ['removes', {}],
    ['renames', { renamed: { minSize: 2 } }],
  ])('that %s a group drains it within budgets, and deletes its stable revision', async (_, nodeGroups) => {
    const { simulation, ids } = await aBusyCluster({ workload: DB, group: { drainTimeout: '5m' } });
    const deletions = recordCalls(simulation, 'kubernetes.deletePod');
    const stableGroups = () => simulation.storage.records('stable#worker').map(({ group }) => group);
    await simulation.until('it has a stable revision', () => stableGroups().includes(WORKERS));
    deploy(simulation, { nodeGroups });
    await simulation.runFor(4 * MINUTE);
    expect([survivors(simulation, ids), deletions]).toEqual([ids, []]);

    await simulation.settle();
    expect(simulation.cloud.autoScaling.group(WORKERS)).toBeUndefined();
    await simulation.runFor(2 * MINUTE);
    expect(stableGroups()).toEqual(Object.keys(nodeGroups));
  });
});

describe('a rollout', () => {
  it('replaces nodes as they reach maxNodeAge', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxNodeAge: '30m' } });
    await simulation.runFor(nodeOf(simulation, ids[0]).createdAt + 29 * MINUTE - simulation.clock.now());
    expect(launches(simulation)).toBe(2);

    await simulation.runFor(2 * MINUTE);
    await simulation.settle();
    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('begins on request, waits for a pause, and skips a node that is held', async () => {
    const { simulation, ids } = await aBusyCluster();
    const release = annotate(simulation, ids[0], HOLD_ANNOTATION);
    pause(simulation, WORKERS);
    roll(simulation, WORKERS);
    await simulation.runFor(MINUTE);
    expect(waitsText(simulation)).toMatch(/^general paused: its rollout waits/);

    resume(simulation, WORKERS);
    await simulation.runFor(5 * MINUTE);
    expect(survivors(simulation, ids)).toEqual([ids[0]]);
    release();
    await simulation.settle();
    expect(launches(simulation)).toBe(4);
  });

  it('launches one canary first whatever the limits, and then uses them', async () => {
    const { simulation } = await aBusyCluster({ workers: 3, group: { maxSurge: 0, maxUnavailable: 2 } });
    const surges = recordCalls(simulation, 'autoscaling.EnterStandby');
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.settle();

    expect([surges.length, launches(simulation)]).toEqual([1, 6]);
  });

  it('does not keep a node with a Spot warning from entering Standby beside the canary', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, group: { maxSurge: 0, maxUnavailable: 1 } });
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.until('the canary is launching', () => isStandby(simulation));
    const warned = ids.find((id) => stateOf(simulation, id) === 'InService');
    simulation.cloud.ec2.interrupt(warned);
    await simulation.until('it is on Standby', () => stateOf(simulation, warned) === 'Standby', 10 * SECOND);
    await simulation.settle();

    expect([survivors(simulation, ids), sizes(simulation).desired]).toEqual([[], 3]);
  });

  it.each([
    [5, 'the canary is launching', (simulation) => isStandby(simulation)],
    [1, 'the canary is launching', (simulation) => isStandby(simulation)],
    [4, 'a node is being drained', (simulation) => simulation.cluster.store.nodes.list().some((n) => n.isCordoned)],
    [0, 'the second is launching', (simulation) => launches(simulation) === 5],
  ])('ends at %i current nodes when that size is set while %s', async (size, when, isTime) => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, group: { maxSize: 5, forceReplacement: true } });
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.until(when, () => isTime(simulation));
    simulation.scale(size);
    await simulation.settle();

    expect(inService(simulation, WORKERS)).toHaveLength(size);
    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('protects a node and its successor from scale-down until the pods have moved, and no other node', async () => {
    const { simulation, ids } = await aBusyCluster({ workload: DB });
    const protectedNodes = () =>
      simulation.cluster.store.nodes.list().filter((n) => n.annotations[SCALE_DOWN_DISABLED]);
    annotate(simulation, ids[1], HOLD_ANNOTATION);
    roll(simulation, WORKERS);
    await simulation.runFor(2 * MINUTE);
    expect(protectedNodes().map(({ name }) => name)).toEqual([ids[0], simulation.hosts.of(WORKERS)[2].id]);

    simulation.terminate(ids[0]);
    await simulation.until('both are released', () => protectedNodes().length === 0, 5 * MINUTE);
  });
});

describe('a canary that fails', () => {
  it.each([0, 2])('halts with its reason, and the old spec keeps the nodes (minSize %i of 2)', async (minSize) => {
    const { simulation, ids } = await aBusyCluster({ group: { minSize, maxSurge: 2, maxUnavailable: 1 } });
    const evictions = recordCalls(simulation, 'kubernetes.evict');
    const takeBack = deployWorkers(simulation, BROKEN);
    await untilHalted(simulation);
    const tried = launches(simulation);
    await simulation.runFor(10 * MINUTE);

    expect(waitsText(simulation)).toMatch(
      /^general rollout-halted: .*prepare failed.*commands\.beforeJoin\[0\] failed/,
    );
    expect(waitsText(simulation).match(/beforeJoin/g)).toHaveLength(1);
    expect([launches(simulation), sizes(simulation)]).toEqual([tried, { minSize, desired: 2 }]);
    takeBack();
    await simulation.settle();
    expect([inService(simulation, WORKERS), evictions]).toEqual([ids, []]);
  });

  it('is followed by another on request', async () => {
    const { simulation, ids } = await aBusyCluster();
    givenLaunch(simulation, WORKERS, 2, failing('prepare'));
    deployWorkers(simulation, { diskSize: 80 });
    await untilHalted(simulation);
    roll(simulation, WORKERS, 'retry');
    await simulation.settle();

    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('is followed by another when a fix is deployed', async () => {
    const { simulation, ids } = await aBusyCluster();
    deployWorkers(simulation, BROKEN);
    await untilHalted(simulation);
    deployWorkers(simulation, { commands: { beforeJoin: ['true'] } });
    await simulation.settle();

    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('to launch at all costs no node either, once the old spec is deployed', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { minSize: 2 } });
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    const takeBack = deployWorkers(simulation, { diskSize: 80 });
    await simulation.runFor(2 * MINUTE);
    expect(isStandby(simulation)).toBe(true);
    takeBack();
    simulation.cloud.faults.clear('no-capacity');
    await simulation.settle();

    expect(inService(simulation, WORKERS)).toEqual(ids);
  });

  it.each([
    ['UpdateAutoScalingGroup', 'killed-after'],
    ['ExecutePolicy', 'killed-after'],
    ['ExecutePolicy', 'answer-lost'],
    ['ExitStandby', 'killed-after'],
    ['ExitStandby', 'answer-lost'],
  ] as const)('leaves its group as it was when %s is %s', async (call, fate) => {
    const { simulation, ids } = await aBusyCluster({ group: { minSize: 2 } });
    failNextCall(simulation, `autoscaling.${call}`, fate);
    deployWorkers(simulation, BROKEN);
    await untilHalted(simulation);
    await simulation.runFor(3 * MINUTE);

    expect(simulation.timeline.lines().join()).toContain(`${call}: ${fate}`);
    expect([inService(simulation, WORKERS), sizes(simulation)]).toEqual([ids, { minSize: 2, desired: 2 }]);
  });

  it.each(['killed-after', 'answer-lost'])(
    'leaves its group as it was when abandoning a successor is %s',
    async (fate) => {
      const { simulation, ids } = await aBusyCluster({ group: { minSize: 2 } });
      const end = simulation.wire.intercept(({ name, process }) => {
        if (name !== 'autoscaling.CompleteLifecycleAction' || process.lane !== 'reconcile') return undefined;
        end();
        return fate;
      });
      deployWorkers(simulation, BROKEN);
      await untilHalted(simulation);
      await simulation.runFor(3 * MINUTE);

      expect(simulation.timeline.lines().join()).toContain(`CompleteLifecycleAction: ${fate}`);
      expect([inService(simulation, WORKERS), sizes(simulation)]).toEqual([ids, { minSize: 2, desired: 2 }]);
    },
  );

  it.each(['killed-after', 'answer-lost'])(
    'leaves its group as it was when terminating a successor in service is %s',
    async (fate) => {
      const { simulation, ids } = await aBusyCluster({ workload: DB, group: { minSize: 2 } });
      const takeBack = deployWorkers(simulation, { diskSize: 80 });
      await simulation.until('a worker is on Standby', () => isStandby(simulation));
      pause(simulation, WORKERS);
      await simulation.until('its successor serves', () => inService(simulation, WORKERS).length === 2);
      failNextCall(simulation, 'autoscaling.TerminateInstanceInAutoScalingGroup', fate);
      takeBack();
      resume(simulation, WORKERS);
      await simulation.settle();

      expect(simulation.timeline.lines().join()).toContain(`TerminateInstanceInAutoScalingGroup: ${fate}`);
      expect([inService(simulation, WORKERS), sizes(simulation)]).toEqual([ids, { minSize: 2, desired: 2 }]);
    },
  );

  it.each([
    ['launching', 'CompleteLifecycleAction', 5],
    ['launching', 'ExecutePolicy', 1],
    ['launching', 'ExitStandby', 3],
    ['launching', 'ExitStandby', 5],
    ['in service', 'TerminateInstanceInAutoScalingGroup', 5],
    ['in service', 'ExitStandby', 1],
    ['in service', 'ExitStandby', 5],
  ])('ends at the size that is set, with the successor %s, just before %s: %i', async (state, call, size) => {
    const { simulation } = await aBusyCluster({ workers: 3, group: { minSize: 1, maxSize: 7 } });
    givenLaunch(simulation, WORKERS, 3, taking(state === 'launching' ? 3 * MINUTE : 0, 'prepare'));
    const takeBack = deployWorkers(simulation, { diskSize: 80 });
    await simulation.until('a worker is on Standby', () => isStandby(simulation));
    pause(simulation, WORKERS);
    await simulation.runFor(MINUTE + 30 * SECOND);
    const end = simulation.wire.intercept(({ name, process }) => {
      if (name !== `autoscaling.${call}` || process.lane !== 'reconcile') return undefined;
      end();
      simulation.scale(size);
    });
    takeBack();
    resume(simulation, WORKERS);
    await simulation.settle();

    expect([sizes(simulation).desired, inService(simulation, WORKERS).length]).toEqual([size, size]);
  });

  it.each(['terminate', 'kill'])(
    'keeps the size when the old worker is lost between the two calls: %s',
    async (end) => {
      const { simulation, ids } = await aBusyCluster();
      failNextCall(simulation, 'autoscaling.ExecutePolicy', 'killed-after');
      const takeBack = deployWorkers(simulation, BROKEN);
      await simulation.until('the group has shrunk', () => sizes(simulation).desired === 1);
      simulation[end](ids.find((id) => stateOf(simulation, id) === 'Standby'));
      takeBack();
      await simulation.settle();

      expect(inService(simulation, WORKERS)).toHaveLength(2);
    },
  );

  it('ends at a size that is set just before ExitStandby, when the old worker is then lost', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxSize: 5 } });
    const end = simulation.wire.intercept(({ name }) => {
      if (name !== 'autoscaling.ExitStandby') return undefined;
      end();
      const old = ids.find((id) => stateOf(simulation, id) === 'Standby');
      takeBack();
      simulation.scale(3);
      simulation.clock.after(2 * SECOND, () => simulation.kill(old));
    });
    const takeBack = deployWorkers(simulation, BROKEN);
    await simulation.until('the size is set', () => sizes(simulation).desired >= 3);
    await simulation.settle();

    expect(sizes(simulation).desired).toBe(3);
  });

  it('keeps a size that is set while the function that was undoing it is dead', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxSize: 5 } });
    failNextCall(simulation, 'autoscaling.ExecutePolicy', 'killed-after');
    const takeBack = deployWorkers(simulation, BROKEN);
    await simulation.until('the group has shrunk', () => sizes(simulation).desired === 1);
    simulation.scale(3);
    await simulation.runFor(2 * MINUTE + 30 * SECOND);
    takeBack();
    await simulation.settle();

    expect(sizes(simulation).desired).toBe(3);
    expect(survivors(simulation, ids)).toEqual(ids);
  });
});

describe('the custom resources', () => {
  const shown = (simulation, key) => simulation.cluster.store.manifests.get(key);

  it('follow a rollout, come back when deleted, and go with their group', async () => {
    const { simulation } = await aBusyCluster();
    deployWorkers(simulation, BROKEN);
    await untilHalted(simulation);
    simulation.cluster.store.manifests.delete('CustomResourceDefinition scalinggroups.muster.internal');
    simulation.cluster.store.manifests.delete('ScalingGroup general');
    await simulation.runFor(70 * SECOND);

    expect(shown(simulation, 'ScalingGroup general')).toMatchObject({
      spec: { role: 'worker', min: 0, max: 2 },
      status: { ready: 2, outdated: 2, rollout: 'halted' },
    });
    expect(shown(simulation, 'NodeVersion demo')).toMatchObject({
      spec: { kubernetesVersion: '1.34.3' },
      status: { current: 1, outdated: 2, rollout: 'halted', message: expect.stringContaining('beforeJoin') },
    });
    expect(shown(simulation, 'AutoscalingStrategy demo').spec.enabled).toBe(true);

    deploy(simulation, { nodeGroups: {} });
    await simulation.until('the group has gone', () => !shown(simulation, 'ScalingGroup general'));
  });

  it('cost an idle cluster no write', async () => {
    const simulation = await aCluster({ workers: 1 });
    await simulation.runFor(MINUTE);
    const applied = recordCalls(simulation, 'kubernetes.apply');
    await simulation.runFor(3 * MINUTE);

    expect([applied, shown(simulation, 'ScalingGroup general').status.ready]).toEqual([[], 1]);
  });

  it.each([
    ['control-plane', 'give it muster/cluster=demo, muster/role=control-plane'],
    ['worker', 'give it muster/cluster=demo, muster/role=worker'],
  ])('give way to a clear error when the %s group has lost its tags', async (lost, remedy) => {
    let isTagged = true;
    const hide =
      ({ groups }) =>
      async (name) =>
        (await groups(name)).filter(({ role }) => isTagged || role !== lost);
    const clients = (real, { process }) =>
      process.lane === 'reconcile'
        ? { ...real, autoScaling: { ...real.autoScaling, groups: hide(real.autoScaling) } }
        : real;
    const simulation = await aCluster({ alter: { clients } });
    isTagged = false;
    await simulation.runFor(70 * SECOND);

    expect(waitsText(simulation)).toContain(remedy);
  });
});
