import { describe, expect, it } from 'vitest';
import { nodeFilesIn } from '../../../../lab/scripted/script-inputs.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deploy, deployWorkers } from '../../deploys.ts';
import { settingsIn } from '../../kubernetes/kubeadm.ts';
import { pause, resume, roll } from '../../operator.ts';
import { inService, instances, recovery } from '../../world/actual-state.ts';
import { aCluster, CONTROL_PLANE, failing, givenLaunch, launched, nodeOf, WORKERS } from '../support/cluster.ts';
import { launches, waitsText } from '../support/replacement.ts';

const WORKING = { commands: { beforeJoin: ['true'] } };
const [OLD_IMAGE, BAD_IMAGE] = ['ami-00000000', 'ami-0badbad0'];
const timers = { joinDeadline: '2m' };

function filesOf({ cloud }, id) {
  const isHis = ({ parameters }) => parameters.NodeFiles && parameters.Orders.includes(id);
  return nodeFilesIn(cloud.runCommand.history().findLast(isHis)?.parameters.NodeFiles);
}
const commandOf = (simulation, id) => filesOf(simulation, id)['commands/beforeJoin/0'];
const imagesIn = (simulation, group) =>
  simulation.hosts.of(group).map(({ id }) => simulation.cloud.ec2.instance(id)?.imageId);

async function untilHalted(simulation) {
  await simulation.until('the rollout halts', () => waitsText(simulation).includes('rollout-halted'));
  await simulation.until('the canary has gone', () =>
    instances(simulation).every(({ state }) => state === 'InService'),
  );
}

function untilServing(simulation, group, count) {
  return simulation.until(
    `${count} serve in ${group}`,
    () => inService(simulation, group).length === count,
    10 * MINUTE,
  );
}

async function loseControlPlanes(simulation) {
  simulation.mayLoseQuorum = true;
  for (const { id } of instances(simulation, CONTROL_PLANE)) simulation.kill(id);
  await simulation.until('it is restored', () => recovery(simulation)?.restored, 10 * MINUTE);
}

describe('after a deploy of node settings that fail', () => {
  it('a recovery and a scale-out get the last that worked, and a fix then rolls them', async () => {
    const simulation = await aCluster({ controlPlanes: 3, workers: 1 });
    deploy(simulation, { ...BROKEN, kubelet: { maxPods: 7 }, apiServer: { extraArgs: { 'no-such-flag': true } } });
    await untilHalted(simulation);

    await loseControlPlanes(simulation);
    simulation.scale(3);
    await untilServing(simulation, WORKERS, 3);
    await untilServing(simulation, CONTROL_PLANE, 3);
    await simulation.runFor(2 * MINUTE);

    expect([simulation.hosts.of(CONTROL_PLANE).length, launches(simulation)]).toEqual([7, 3]);
    const shared = ['kubelet-config', 'kubeadm-config'].map((name) => settingsIn(simulation.cluster.store, name));
    const files = instances(simulation).map(({ id }) => filesOf(simulation, id));
    expect(JSON.stringify([shared, files])).not.toMatch(/maxPods|no-such-flag|exit 1/);
    expect(waitsText(simulation)).toContain('control-plane rollout-halted');

    deploy(simulation, { ...WORKING, apiServer: undefined });
    await simulation.settle();
    for (const { id } of instances(simulation)) {
      expect(filesOf(simulation, id)['patches/kubeletconfiguration0+merge.json']).toContain('"maxPods":7');
    }
  });

  it('a control-plane node is repaired with the version that ran', async () => {
    const simulation = await aCluster({ controlPlanes: 3, settings: { kubernetesVersion: '1.33.4' } });
    givenLaunch(simulation, CONTROL_PLANE, 3, failing('prepare'));
    deploy(simulation, { kubernetesVersion: '1.34.3' });
    await untilHalted(simulation);

    simulation.kill(launched(simulation, CONTROL_PLANE).id);
    await untilServing(simulation, CONTROL_PLANE, 2);
    await untilServing(simulation, CONTROL_PLANE, 3);

    expect(nodeOf(simulation, launched(simulation, CONTROL_PLANE, 4).id).version).toBe('1.33.4');
  });

  it("an empty group's first launch is the canary, and the others join", async () => {
    const simulation = await aCluster({ workers: 1 });
    simulation.scale(0);
    await simulation.settle();
    deployWorkers(simulation, BROKEN);
    await simulation.runFor(MINUTE);

    simulation.scale(3);
    await untilServing(simulation, WORKERS, 3);

    const commands = simulation.hosts.of(WORKERS).map(({ id }) => commandOf(simulation, id));
    expect(commands.filter(Boolean)).toEqual(['exit 1']);
  });

  it('that replace no node, the launch after the failure gets the earlier ones, and the halt is reported', async () => {
    const simulation = await aCluster({ workers: 1, settings: { timers } });
    const takeBack = deployWorkers(simulation, { startupTaints: [{ key: 'for-ever', effect: 'NoSchedule' }] });
    await simulation.runFor(MINUTE);

    simulation.scale(2);
    await untilServing(simulation, WORKERS, 2);

    expect(launches(simulation)).toBe(3);
    expect(waitsText(simulation)).toMatch(/general rollout-halted: .*earlier settings.*startup taint for-ever/);
    takeBack();
    await simulation.settle();
    expect(launches(simulation)).toBe(3);
  });
});

describe('new settings that no canary has tried', () => {
  it('reach no scale-out, and every launch once one has passed', async () => {
    const simulation = await aCluster({ workers: 1 });
    pause(simulation, WORKERS);
    deployWorkers(simulation, WORKING);
    await simulation.runFor(MINUTE);
    simulation.scale(2);
    await untilServing(simulation, WORKERS, 2);
    expect(commandOf(simulation, launched(simulation, WORKERS, 1).id)).toBeUndefined();

    resume(simulation, WORKERS);
    await simulation.settle();
    simulation.scale(4);
    await simulation.settle();

    expect(launches(simulation)).toBe(6);
  });

  it('restore the cluster when the earlier ones have stopped working', async () => {
    const simulation = await aCluster({ settings: { commands: { beforeJoin: ['fetch-what-is-gone'] } } });
    simulation.hosts.profileOf = ({ id }) => ({
      profile: (stage) => (stage === 'prepare' && commandOf(simulation, id) !== 'true' ? 'fails' : undefined),
    });
    deploy(simulation, WORKING);

    await loseControlPlanes(simulation);
    await simulation.settle();

    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(3);
  });
});

describe('after a deploy of an image that does not boot', () => {
  async function aClusterWithABadImage(shape) {
    const simulation = await aCluster({ ...shape, settings: { timers } });
    await simulation.runFor(SECOND);
    simulation.cloud.faults.add({ kind: 'broken-image', image: BAD_IMAGE });
    return simulation;
  }

  it('a scale-out gets the last that worked, and is outdated when a retry has passed', async () => {
    const simulation = await aClusterWithABadImage({ workers: 1 });
    deployWorkers(simulation, { imageId: BAD_IMAGE });
    await untilHalted(simulation);
    simulation.scale(2);
    await untilServing(simulation, WORKERS, 2);
    await simulation.runFor(2 * MINUTE);

    expect(imagesIn(simulation, WORKERS).filter((id) => id === BAD_IMAGE)).toHaveLength(1);
    expect(waitsText(simulation)).toMatch(/general rollout-halted: .*agent has not registered/);

    simulation.cloud.faults.clear('broken-image');
    roll(simulation, WORKERS, 'retry');
    await simulation.settle();
    const images = inService(simulation, WORKERS).map((id) => simulation.cloud.ec2.instance(id).imageId);
    expect(images).toEqual([BAD_IMAGE, BAD_IMAGE]);
  });

  it('a recovery loses one machine to it at most, and the old settings then replace nothing', async () => {
    const simulation = await aClusterWithABadImage({});
    const takeBack = deploy(simulation, { controlPlane: { size: 1, imageId: BAD_IMAGE } });
    await simulation.until('the canary is launched', () => simulation.hosts.of(CONTROL_PLANE).length === 2);
    simulation.mayLoseQuorum = true;
    simulation.kill(launched(simulation, CONTROL_PLANE).id);
    await simulation.until('it is restored', () => recovery(simulation)?.restored, 10 * MINUTE);
    await untilServing(simulation, CONTROL_PLANE, 1);
    const images = imagesIn(simulation, CONTROL_PLANE);

    takeBack();
    await simulation.settle();

    expect(images.at(-1)).toBe(OLD_IMAGE);
    expect(imagesIn(simulation, CONTROL_PLANE)).toHaveLength(images.length);
  });
});

describe('a deploy replaces no node', () => {
  it.each([
    ['for defaults that are written down', { diskSize: 50, capacityType: 'on-demand', kubelet: { maxPods: 110 } }],
    ['for the image that it has', { imageId: OLD_IMAGE }],
    ['whose type is still listed', { instanceTypes: ['c7i.large', 'm7i.large'] }],
  ])('%s', async (_, change) => {
    const simulation = await aCluster({ workers: 2 });
    deploy(simulation, {
      controlPlane: { size: 1, ...change },
      nodeGroups: { general: { maxSize: 2, minSize: 0, ...change } },
    });
    await simulation.runFor(3 * MINUTE);

    expect([simulation.hosts.all.size, waitsText(simulation)]).toEqual([3, '']);
  });
});

describe('a Node that registers again', () => {
  it('is still outdated, and does not get back a label or a taint that was dropped', async () => {
    const marks = { labels: { team: 'web' }, taints: [{ key: 'old', effect: 'NoSchedule' }] };
    const simulation = await aCluster({ workers: 1, settings: { nodeGroups: { general: { minSize: 0, ...marks } } } });
    const { id } = launched(simulation, WORKERS);
    const registered = { ...nodeOf(simulation, id), annotations: {} };
    pause(simulation, WORKERS);
    deployWorkers(simulation, { ...WORKING, labels: {}, taints: [] });
    await simulation.runFor(2 * MINUTE);

    simulation.cluster.store.nodes.put(registered);
    await simulation.runFor(2 * MINUTE);

    expect([nodeOf(simulation, id).labels.team, nodeOf(simulation, id).taints]).toEqual([undefined, []]);
    resume(simulation, WORKERS);
    await simulation.settle();
    expect(inService(simulation, WORKERS)).toEqual([launched(simulation, WORKERS, 1).id]);
  });
});

it('a label or a taint that is dropped during a join does not stay', async () => {
  const marks = { labels: { team: 'web' }, taints: [{ key: 'old', effect: 'NoSchedule' }] };
  const simulation = await aCluster({ settings: { nodeGroups: { general: { minSize: 0, ...marks } } } });
  simulation.scale(1);
  await simulation.until('kubeadm runs', () => simulation.hosts.of(WORKERS)[0]?.machine.runs.length === 2);
  deployWorkers(simulation, { labels: {}, taints: [] });
  await simulation.settle();

  const { labels, taints } = nodeOf(simulation, launched(simulation, WORKERS).id);
  expect([labels.team, taints]).toEqual([undefined, []]);
});
