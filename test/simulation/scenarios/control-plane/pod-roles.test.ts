/** When the policies that give pods their roles exist. The light lab tests what they do. */
import { expect, it } from 'vitest';
import { inheritFrom } from '../../../../functions/admin/spec/inherit.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { withKubernetes } from '../../mutants/mutant.ts';
import { replace } from '../../operator.ts';
import { inService, waits } from '../../world/actual-state.ts';
import { aCluster, anAccount, CONTROL_PLANE, nodeOf, recordCalls, WORKERS } from '../support/cluster.ts';
import { aRecoveryCluster, killAll } from '../support/recovery.ts';

const settings = { kubernetesVersion: '1.34.3' };
const policiesIn = ({ cluster }) => [...cluster.store.manifests].filter(([key]) => key.includes('AdmissionPolicy'));
const isInitialised = ({ storage }) => storage.records('init')[0]?.state === 'done';

function deploy(simulation, changes) {
  simulation.enterStackStatus('UPDATE_IN_PROGRESS');
  simulation.publish(inheritFrom(simulation.spec, { ...simulation.spec, ...changes }));
  simulation.enterStackStatus('UPDATE_COMPLETE');
}

it.each(['guard', 'mutation'])("a new cluster's add-ons do not start before the %s is in force", async (late) => {
  let isCompiled = false;
  const alter = withKubernetes((real) => ({
    async dryRunPod(pod) {
      if (isCompiled) return real.dryRunPod(pod);
      if (late === 'mutation') throw new Error('muster-pod-roles denied request');
    },
  }));
  const simulation = anAccount({ settings, alter }).create(0);
  const writes = recordCalls(simulation, 'kubernetes.writePolicy');
  await simulation.until('the policies are written', () => writes.length === 5);
  await simulation.runFor(5 * SECOND);
  expect(isInitialised(simulation)).toBe(false);

  isCompiled = true;

  await simulation.until('the cluster is initialised', () => isInitialised(simulation), 3 * SECOND);
});

it('a cluster whose API refuses them is still created and joined, and says so', async () => {
  const simulation = anAccount({ settings }).create(1);
  const end = simulation.wire.intercept(({ name }) => (name === 'kubernetes.writePolicy' ? 'refused' : undefined));
  await simulation.until('a worker is in service', () => inService(simulation, WORKERS).length === 1);
  await simulation.runFor(MINUTE);
  expect(waits(simulation, CONTROL_PLANE)).toMatchObject([{ subject: 'pod roles', reason: 'action-failed' }]);

  end();
  await simulation.settle();

  expect(policiesIn(simulation)).toHaveLength(5);
});

it('they wait for the last API server that cannot run them, and no node is replaced for them', async () => {
  let old = [];
  const alter = {
    clients: (clients) => ({
      ...clients,
      kubernetes: (host) =>
        new Proxy(clients.kubernetes(host), {
          get: (real, method) => (method === 'servesMutatingPolicies' ? async () => !old.includes(host) : real[method]),
        }),
    }),
  };
  const simulation = await aCluster({ controlPlanes: 3, settings: { ...settings, podRoles: false }, alter });
  const { name, address } = simulation.cluster.etcd.members.at(-1);
  old = [address];
  deploy(simulation, { podRoles: undefined });
  await simulation.runFor(3 * MINUTE);
  expect([policiesIn(simulation), waits(simulation)]).toEqual([[], []]);
  expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(3);

  replace(simulation, name);
  await simulation.until('they exist', () => policiesIn(simulation).length === 5);

  expect(simulation.cluster.etcd.at(address)).toBeUndefined();
});

it('an upgrade brings them with 1.34, and writes them again for each later minor', async () => {
  const simulation = await aCluster({ settings: { kubernetesVersion: '1.33.4', etcdVersion: '3.6.14' } });
  const writes = recordCalls(simulation, 'kubernetes.writePolicy');
  expect(policiesIn(simulation)).toEqual([]);

  for (const [index, kubernetesVersion] of ['1.34.3', '1.35.5', '1.36.4'].entries()) {
    deploy(simulation, { kubernetesVersion });
    await simulation.until('they are written', () => writes.length > 5 * index);
    const members = simulation.cluster.etcd.members.map(({ name }) => nodeOf(simulation, name).version);
    expect(members).toEqual([kubernetesVersion]);
    await simulation.settle();
  }

  const mutating = writes.map(({ args }) => args[0]).filter(({ kind }) => kind === 'MutatingAdmissionPolicy');
  expect(mutating.map(({ apiVersion }) => apiVersion.split('/')[1])).toEqual(['v1beta1', 'v1beta1', 'v1']);
});

it('podRoles: false removes them, first the binding that marks pods', async () => {
  const simulation = await aCluster({ settings });
  const deletions = recordCalls(simulation, 'kubernetes.deletePolicy');

  deploy(simulation, { podRoles: false });
  await simulation.until('they are gone', () => policiesIn(simulation).length === 0, 2 * MINUTE);

  expect(deletions[0].args[0].metadata.name).toBe('muster-pod-roles-pending');
});

it('they come back after a restore of a snapshot that lacks them', async () => {
  const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1, settings: { ...settings, podRoles: false } });
  const end = simulation.wire.intercept(({ name }) => (name === 'kubernetes.writePolicy' ? 'refused' : undefined));
  deploy(simulation, { podRoles: undefined });
  killAll(simulation, ids);
  const isRestored = () => inService(simulation, CONTROL_PLANE).some((id) => !ids.includes(id));
  await simulation.until('it is restored without them', isRestored);
  expect(policiesIn(simulation)).toEqual([]);

  end();
  await simulation.settle();

  expect(policiesIn(simulation)).toHaveLength(5);
});
