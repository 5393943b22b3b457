import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { installWebhook, webhooksIn } from '../../kubernetes/admission.ts';
import { withKubernetes } from '../../mutants/mutant.ts';
import { replace } from '../../operator.ts';
import { outcome, targets, waits } from '../../world/actual-state.ts';
import {
  aCluster,
  CONTROL_PLANE,
  givenLaunch,
  launched,
  nodeOf,
  recordCalls,
  taking,
  WORKERS,
} from '../support/cluster.ts';

const conditions = ({ cluster }) => webhooksIn(cluster.store).flatMap(({ matchConditions }) => matchConditions.flat());
const names = (simulation) => conditions(simulation).map(({ name }) => name);

async function underDeadWebhook(shape = {}) {
  const simulation = await aCluster(shape);
  installWebhook(simulation.cluster.store);
  return simulation;
}

describe('under a fail-closed webhook whose backend is down', () => {
  it('a worker joins, and is exempt only once it has stalled, and only until it has joined', async () => {
    const simulation = await underDeadWebhook();
    simulation.scale(1);
    await simulation.runFor(MINUTE);
    expect(names(simulation)).toEqual(['their-own']);

    await simulation.until('it is exempt', () => names(simulation).includes('muster/joining-worker'), MINUTE);
    await simulation.settle();
    expect(simulation.hosts.of(WORKERS)).toHaveLength(1);
    expect(names(simulation)).toEqual(['their-own']);
  });

  it.each(['node.kubernetes.io/not-ready', 'node.cilium.io/agent-not-ready'])(
    'a worker that is Ready stays exempt until %s is removed',
    async (key) => {
      const simulation = await underDeadWebhook();
      const { nodes } = simulation.cluster.store;
      simulation.scale(1);
      await simulation.until('it is exempt', () => names(simulation).length > 1);
      const { id } = launched(simulation, WORKERS);
      await simulation.until('it has registered', () => nodes.get(id));
      nodes.change(id, { taints: [{ key, effect: 'NoSchedule' }] });
      await simulation.runFor(2 * MINUTE);
      expect(outcome(simulation, 'join', id).result).toBe('joined');
      expect(names(simulation)).toContain('muster/joining-worker');

      nodes.change(id, { taints: [] });
      await simulation.runFor(70 * SECOND);
      expect(names(simulation)).toEqual(['their-own']);
    },
  );

  it('a worker is exempted from every kind of webhook and policy', async () => {
    const simulation = await underDeadWebhook();
    for (const kind of ['mutatingwebhookconfigurations', 'validatingadmissionpolicies', 'mutatingadmissionpolicies'])
      installWebhook(simulation.cluster.store, kind, kind);
    simulation.scale(1);
    await simulation.settle();
    expect(outcome(simulation, 'join', launched(simulation, WORKERS).id).result).toBe('joined');
  });

  it('a worker joins although an operator takes the condition out again', async () => {
    const simulation = await underDeadWebhook();
    simulation.scale(1);
    await simulation.until('it is exempt', () => names(simulation).length > 1);
    installWebhook(simulation.cluster.store);
    await simulation.settle();
    expect(outcome(simulation, 'join', launched(simulation, WORKERS).id).result).toBe('joined');
  });

  it('the exemption ends with the join, though a foreign Node that is not Ready has its name', async () => {
    const simulation = await underDeadWebhook();
    simulation.scale(1);
    await simulation.until('it is exempt', () => names(simulation).length > 1);
    const foreign = simulation.addForeignNode(launched(simulation, WORKERS).id);
    simulation.cluster.store.nodes.put({ ...foreign, isReady: false });
    await simulation.settle();
    expect(names(simulation)).toEqual(['their-own']);
  });

  it('a control-plane node is replaced, and is no target until its API server has a way to the webhook', async () => {
    const simulation = await underDeadWebhook();
    givenLaunch(simulation, CONTROL_PLANE, 1, taking(MINUTE, 'ready'));
    replace(simulation, launched(simulation, CONTROL_PLANE).id);
    await simulation.until('it is a target', () => targets(simulation).length === 2);
    expect(nodeOf(simulation, launched(simulation, CONTROL_PLANE, 1).id).isReady).toBe(true);

    await simulation.settle();
    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(2);
  });

  it('a lost control plane is restored at the first try, and the conditions that its snapshot held go', async () => {
    const settings = { timers: { backupInterval: '1m' } };
    const simulation = await underDeadWebhook({ controlPlanes: 3, hasEtcdVolumes: false, settings });
    simulation.mayLoseQuorum = true;
    givenLaunch(simulation, WORKERS, 0, taking(4 * MINUTE, 'ready'));
    simulation.scale(1);
    await simulation.until('it is exempt', () => names(simulation).length > 1);
    const [before] = simulation.bucket.newestFirst();
    await simulation.until('there is a new snapshot', () => simulation.bucket.newestFirst()[0] !== before);
    const takes = simulation.wire.intercept(({ name }) => (name === 'archive.take' ? 'refused' : undefined));
    await simulation.until('it is no longer exempt', () => names(simulation).length === 1);

    for (const { id } of simulation.hosts.of(CONTROL_PLANE)) simulation.kill(id);
    await simulation.until('it is restored', () => simulation.network.clusters.length === 2);
    expect(names(simulation)).toContain('muster/joining-worker');
    takes();
    await simulation.settle();
    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(6);
    expect(names(simulation)).toEqual(['their-own']);
  });

  it('with `network: none` and no Ready Node, a worker is exempt from its turn until it has a network', async () => {
    const simulation = await underDeadWebhook({ settings: { network: 'none' } });
    const isExempt = () => names(simulation).includes('muster/joining-worker');
    simulation.scale(1);
    // Its join ends as soon as it has registered, so under a webhook on pods alone it would never stall.
    await simulation.until('it is exempt', isExempt, MINUTE);
    await simulation.runFor(3 * MINUTE);
    expect([outcome(simulation, 'join', launched(simulation, WORKERS).id).result, isExempt()]).toEqual([
      'joined',
      true,
    ]);

    simulation.cluster.store.installNetwork();
    await simulation.until('it is no longer exempt', () => !isExempt(), 2 * MINUTE);
  });

  it('nothing is read or changed while no node joins', async () => {
    const simulation = await underDeadWebhook({ workers: 1 });
    await simulation.runFor(MINUTE + SECOND);
    const reads = recordCalls(simulation, 'kubernetes.admissionConfigurations');
    await simulation.runFor(3 * MINUTE);
    expect(reads).toEqual([]);
  });
});

describe("a Node whose network's pod is refused", () => {
  it('waits with that reason, and is abandoned with it', async () => {
    const refusal = 'DaemonSet cilium: Error creating: exceeded quota: pods';
    const simulation = await aCluster({ alter: withKubernetes(() => ({ daemonSetFailures: async () => [refusal] })) });
    givenLaunch(simulation, WORKERS, 0, taking(Number.POSITIVE_INFINITY, 'ready'));
    simulation.scale(1);
    await simulation.runFor(3 * MINUTE);
    expect(waits(simulation, 'join')).toMatchObject([{ detail: expect.stringContaining(refusal) }]);

    await simulation.settle();
    expect(outcome(simulation, 'join', launched(simulation, WORKERS).id).reason).toContain(refusal);
  });
});
