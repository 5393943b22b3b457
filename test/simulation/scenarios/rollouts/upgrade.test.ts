import { describe, expect, it } from 'vitest';
import { inheritFrom } from '../../../../functions/admin/spec/inherit.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { resolveSettings } from '../../../../shared/spec/resolve.ts';
import { configurations } from '../../../../shared/store/table/cluster.ts';
import { imageIn, settingsIn } from '../../kubernetes/kubeadm.ts';
import { inService, instances, outcome, recovery, waits } from '../../world/actual-state.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  failing,
  givenLaunch,
  launched,
  memberNames,
  nodeOf,
  reasonsOf,
  recordCalls,
  scriptsRun,
  taking,
  WORKERS,
} from '../support/cluster.ts';

const [OLD, NEW] = ['1.33.4', '1.34.3'];

function anOldCluster(shape = {}) {
  return aCluster({ workers: 1, ...shape, settings: { kubernetesVersion: OLD, ...shape.settings } });
}

/** Publishes without asking whether the change is allowed, as a rollback does. */
function beginDeploy(simulation, settings, status = 'UPDATE_IN_PROGRESS') {
  const { name, apiHost, serviceAccountIssuer, controlPlaneSize: size } = simulation.spec;
  const nodeGroups = { general: { minSize: 0, maxSize: 500 } };
  const next = resolveSettings({ name, kubernetesVersion: OLD, controlPlane: { size }, nodeGroups, ...settings });
  simulation.enterStackStatus(status);
  simulation.publish(inheritFrom(simulation.spec, { ...next, apiHost, serviceAccountIssuer }));
}

function deploy(simulation, settings) {
  beginDeploy(simulation, settings);
  simulation.enterStackStatus('UPDATE_COMPLETE');
}

const versionsIn = (simulation, group) => instances(simulation, group).map(({ id }) => nodeOf(simulation, id)?.version);
const running = ({ storage }) => storage.records('init')[0];
const waitFor = (simulation, wanted) => waits(simulation, CONTROL_PLANE).find(({ reason }) => reason === wanted);

async function untilAllRun(simulation, version) {
  const isDone = () => versionsIn(simulation).every((each) => each === version);
  await simulation.until(`every node runs ${version}`, isDone, 20 * MINUTE);
  await simulation.settle();
}

function untilMixed(simulation) {
  const isNew = (id) => nodeOf(simulation, id)?.version === NEW;
  return simulation.until('a new control-plane node serves', () => inService(simulation, CONTROL_PLANE).some(isNew));
}

function inCluster({ cluster: { store } }) {
  const { kubernetesVersion, etcd } = settingsIn(store, 'kubeadm-config');
  const tags = ['DaemonSet kube-proxy', 'Deployment coredns'].map((name) => imageIn(store, name).split(':')[1]);
  return [kubernetesVersion, etcd.local.imageTag, ...tags];
}
const AT_OLD = ['v1.33.4', '3.5.33-0', 'v1.33.4', 'v1.12.0'];
const AT_NEW = ['v1.34.3', '3.6.14-0', 'v1.34.3', 'v1.12.1'];

describe('an upgrade', () => {
  it('replaces control-plane nodes one at a time, each after the last has gone, and only then workers', async () => {
    const simulation = await anOldCluster({ controlPlanes: 3, workers: 2 });
    const old = inService(simulation, CONTROL_PLANE);
    const launches = [];
    simulation.hosts.profileOf = ({ group }) => {
      launches.push([group, old.filter((id) => !simulation.hosts.all.get(id).isDestroyed).length]);
    };
    const commands = recordCalls(simulation, 'ssm.SendCommand');
    expect(inCluster(simulation)).toEqual(AT_OLD);

    deploy(simulation, { kubernetesVersion: NEW });
    await untilAllRun(simulation, NEW);

    expect(launches.slice(0, 3)).toEqual([3, 2, 1].map((left) => [CONTROL_PLANE, left]));
    expect(simulation.hosts.of(WORKERS)).toHaveLength(4);
    expect(commands[0].args[0].Parameters).toMatchObject({ KubernetesVersion: [NEW], EtcdVersion: ['3.6.14'] });
    expect(inCluster(simulation)).toEqual(AT_NEW);
    expect(running(simulation)).toMatchObject({ kubernetesVersion: NEW, etcdVersion: '3.6.14' });
    expect([...simulation.cluster.store.manifests.keys()].join()).not.toContain('node-autoapprove-bootstrap');
  });

  it('gives a worker that is launched meanwhile the old version, and refuses one that is newer, naming both', async () => {
    const simulation = await anOldCluster({ controlPlanes: 3, workers: 0 });
    deploy(simulation, { kubernetesVersion: NEW });
    await untilMixed(simulation);
    const { nodes } = simulation.cluster.store;
    simulation.cluster.store.listen((_, id) => {
      const isFirst = id === simulation.hosts.of(WORKERS)[0]?.id;
      if (isFirst && nodes.get(id)?.version === OLD) nodes.put({ ...nodes.get(id), version: NEW });
    });

    simulation.scale(1);
    await simulation.until('a worker is in service', () => inService(simulation, WORKERS).length === 1);

    expect(outcome(simulation, 'join', launched(simulation, WORKERS).id)).toMatchObject({
      result: 'abandoned',
      reason: 'its kubelet is 1.34.3, which is newer than the oldest API server, 1.33.4',
    });
    expect(nodeOf(simulation, launched(simulation, WORKERS, 1).id).version).toBe(OLD);
    expect(inCluster(simulation)).toEqual([...AT_NEW.slice(0, 2), ...AT_OLD.slice(2)]);
  });

  it("keeps a control-plane node's kubelet on its own API server, which takes a feature gate before 1.33", async () => {
    const simulation = await aCluster({ settings: { kubernetesVersion: '1.32.3' } });
    const gates = () => settingsIn(simulation.cluster.store, 'kubeadm-config').featureGates;
    expect(gates()).toEqual({ ControlPlaneKubeletLocalMode: true });

    deploy(simulation, { kubernetesVersion: OLD });
    await untilAllRun(simulation, OLD);

    expect(gates()).toBeUndefined();
  });

  it.each([
    ['cannot join', 'preflight', 'kubeadm join failed'],
    ['joins and is never Ready', 'ready', 'its Node is not Ready'],
  ])(
    'halts at a first control-plane node that %s, and the old spec settles with the old nodes',
    async (_, stage, cause) => {
      const simulation = await anOldCluster({ controlPlanes: 3 });
      const old = instances(simulation).map(({ id }) => id);
      simulation.hosts.profileOf = () => failing(stage);

      deploy(simulation, { kubernetesVersion: NEW });
      await simulation.runFor(12 * MINUTE);

      expect(waitFor(simulation, 'rollout-halted')?.detail).toContain(cause);
      expect(instances(simulation).map(({ id }) => id)).toEqual(old);
      deploy(simulation, {});
      await simulation.settle();
      expect(instances(simulation).map(({ id }) => id)).toEqual(old);
      expect(inCluster(simulation)).toEqual(AT_OLD);
    },
  );
});

describe('going back', () => {
  it.each(['UPDATE_IN_PROGRESS', 'UPDATE_ROLLBACK_FAILED'])(
    'from %s alters no node, though a control-plane node had to be replaced meanwhile',
    async (status) => {
      const simulation = await anOldCluster({ controlPlanes: 3 });
      beginDeploy(simulation, { kubernetesVersion: NEW }, status);
      simulation.kill(launched(simulation, CONTROL_PLANE).id);
      await simulation.runFor(4 * MINUTE);
      expect(versionsIn(simulation)).toEqual([OLD, OLD, OLD, OLD]);

      beginDeploy(simulation, {}, 'UPDATE_ROLLBACK_IN_PROGRESS');
      simulation.enterStackStatus('UPDATE_ROLLBACK_COMPLETE');
      await simulation.settle();

      expect(simulation.hosts.all.size).toBe(5);
    },
  );

  it('replaces the new control-plane node while an old one still serves', async () => {
    const simulation = await anOldCluster({ controlPlanes: 3 });
    deploy(simulation, { kubernetesVersion: NEW });
    await untilMixed(simulation);

    deploy(simulation, {});
    await untilAllRun(simulation, OLD);

    expect(inCluster(simulation)).toEqual(AT_OLD);
    expect(simulation.hosts.of(WORKERS)).toHaveLength(1);
  });

  it('keeps the new version once the last old control-plane node has gone, and says so', async () => {
    const simulation = await anOldCluster();
    deploy(simulation, { kubernetesVersion: NEW });
    await simulation.until('no old control-plane node is left', () => running(simulation).kubernetesVersion === NEW);

    beginDeploy(simulation, {}, 'UPDATE_ROLLBACK_IN_PROGRESS');
    simulation.enterStackStatus('UPDATE_ROLLBACK_COMPLETE');
    await simulation.runFor(6 * MINUTE);

    expect(waitFor(simulation, 'version-held')?.detail).toMatch(/cannot go back .* deploy kubernetesVersion 1.34.3/);
    expect(versionsIn(simulation)).toEqual([NEW, NEW]);
    expect(inCluster(simulation)).toEqual(AT_NEW);
    deploy(simulation, { kubernetesVersion: NEW });
    await simulation.settle();
    expect(simulation.hosts.all.size).toBe(4);
  });
});

describe('a recovery in the middle of an upgrade', () => {
  async function restoredWith(simulation) {
    const commands = recordCalls(simulation, 'ssm.SendCommand');
    simulation.mayLoseQuorum = true;
    for (const { id } of instances(simulation, CONTROL_PLANE)) simulation.kill(id);
    await simulation.until('it is restored', () => recovery(simulation)?.restored);
    const { KubernetesVersion, EtcdVersion } = commands.findLast(({ args }) => args[0].DocumentName === 'prepare')
      .args[0].Parameters;
    return [...KubernetesVersion, ...EtcdVersion];
  }

  it('restores with the old versions, and the upgrade then goes on', async () => {
    const simulation = await anOldCluster({ controlPlanes: 3 });
    deploy(simulation, { kubernetesVersion: NEW });
    await untilMixed(simulation);

    expect(await restoredWith(simulation)).toEqual([OLD, '3.5.33']);

    await untilAllRun(simulation, NEW);
    expect(inCluster(simulation)).toEqual(AT_NEW);
  });

  it('restores with the new ones from the instant at which the last old member is removed', async () => {
    const simulation = await anOldCluster();
    const [old] = inService(simulation, CONTROL_PLANE);
    deploy(simulation, { kubernetesVersion: NEW });
    await simulation.until('the old member is removed', () => !memberNames(simulation).includes(old));

    expect(await restoredWith(simulation)).toEqual([NEW, '3.6.14']);

    await untilAllRun(simulation, NEW);
    expect(inCluster(simulation)).toEqual(AT_NEW);
  });
});

describe("a new release's default etcd", () => {
  async function aClusterOnTheOldDefault(kubernetesVersion, etcdVersion) {
    const simulation = anAccount({ settings: { kubernetesVersion } });
    simulation.publish({ etcdVersion });
    await simulation.create(1).settle();
    deploy(simulation, { kubernetesVersion });
    return simulation.settle();
  }

  it('replaces no node, nor the one that a recovery starts with the old default', async () => {
    const simulation = await aClusterOnTheOldDefault(NEW, '3.6.5');
    const launches = () => [CONTROL_PLANE, WORKERS].map((group) => simulation.hosts.of(group).length);
    expect(launches()).toEqual([1, 1]);
    expect(inCluster(simulation)).toEqual(AT_NEW);

    simulation.mayLoseQuorum = true;
    simulation.kill(inService(simulation, CONTROL_PLANE)[0]);
    await simulation.until('it is restored', () => recovery(simulation)?.restored);
    await simulation.settle();

    expect(launches()).toEqual([2, 1]);
    expect(running(simulation).etcdVersion).toBe('3.6.5');
  });

  it('comes with the next upgrade', async () => {
    const simulation = await aClusterOnTheOldDefault(OLD, '3.5.26');

    deploy(simulation, { kubernetesVersion: NEW });
    await untilAllRun(simulation, NEW);

    expect(running(simulation).etcdVersion).toBe('3.6.14');
  });
});

describe('changed cluster settings', () => {
  const kubelet = { maxPods: 42 };

  it('stay out of kubelet-config, which a worker waits for', async () => {
    const simulation = await anOldCluster({ workers: 0 });
    const endFault = simulation.wire.intercept(({ name }) => (name === 'kubernetes.apply' ? 'refused' : undefined));
    await simulation.storage.table.write([configurations.remove('kubelet-config')]);
    beginDeploy(simulation, { kubelet });

    simulation.scale(1);
    await simulation.runFor(MINUTE);
    expect(reasonsOf(simulation, launched(simulation, WORKERS).id)).toEqual(['configuration-pending']);
    endFault();
    await simulation.until('it is in service', () => inService(simulation, WORKERS).length === 1);

    expect(settingsIn(simulation.cluster.store, 'kubelet-config')).not.toHaveProperty('maxPods');
  });

  it('make a control-plane node that is being prepared start again, so that it is not replaced twice', async () => {
    const simulation = await anOldCluster({ workers: 0 });
    givenLaunch(simulation, CONTROL_PLANE, 1, taking(30 * SECOND, 'prepare'));
    deploy(simulation, { kubelet });
    await simulation.until('it is being prepared', () => simulation.hosts.of(CONTROL_PLANE)[1]?.machine.runs[0]);

    deploy(simulation, { kubelet, kubernetesVersion: NEW });
    await untilAllRun(simulation, NEW);

    expect(simulation.hosts.of(CONTROL_PLANE).map(scriptsRun)).toEqual([
      ['prepare', 'init'],
      ['prepare', 'prepare', 'join'],
    ]);
  });

  it('restart kube-proxy once the update is complete, replace no node, and bring back nothing that was removed', async () => {
    const simulation = await anOldCluster();
    const { store } = simulation.cluster;
    const podTemplate = () => store.manifests.get('DaemonSet kube-proxy')?.spec.template;
    const before = podTemplate();

    beginDeploy(simulation, { kubeProxy: { mode: 'nftables' } });
    await simulation.runFor(2 * MINUTE);
    expect(podTemplate()).toEqual(before);
    expect(reasonsOf(simulation, 'kube-proxy')).toEqual(['stack-updating']);
    simulation.enterStackStatus('UPDATE_COMPLETE');
    await simulation.runFor(MINUTE);
    expect(podTemplate()).not.toEqual(before);
    expect(settingsIn(store, 'kube-proxy').mode).toBe('nftables');

    store.manifests.delete('DaemonSet kube-proxy');
    deploy(simulation, {});
    await simulation.runFor(MINUTE);
    await simulation.settle();
    expect(podTemplate()).toBeUndefined();
    expect(simulation.hosts.all.size).toBe(2);
  });
});
