/** What a person can delete, in the cluster, the table and the bucket. */
import { describe, expect, it } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { CONTROL_PLANE_LABEL } from '../../../../shared/spec/labels.ts';
import { replace } from '../../operator.ts';
import { cluster, inService, stateOf, waits } from '../../world/actual-state.ts';
import { statusOf } from '../../world/status.ts';
import {
  aCluster,
  anAccount,
  CONTROL_PLANE,
  firstInService,
  launched,
  memberNames,
  nodeOf,
  recordCalls,
  scriptsRun,
  WORKERS,
} from '../support/cluster.ts';

describe('what a join needs', () => {
  it.each([
    'ConfigMap kubelet-config',
    'ConfigMap kubeadm-config',
    'RoleBinding kubeadm:kubelet-config',
    'ClusterRoleBinding kubeadm:kubelet-bootstrap',
  ])('is put back, and no worker tries to join meanwhile: %s', async (key) => {
    const simulation = await aCluster();
    const { manifests } = simulation.cluster.store;
    const before = manifests.get(key);
    const end = simulation.wire.intercept(({ name }) => (name === 'kubernetes.apply' ? 'refused' : undefined));
    manifests.delete(key);
    simulation.scale(1);
    await simulation.runFor(2 * MINUTE);
    expect(waits(simulation, 'join')).toMatchObject([{ detail: `${key} was deleted, and is being put back` }]);

    end();
    await simulation.settle();
    expect(manifests.get(key)).toEqual(before);
    expect(simulation.hosts.of(WORKERS).map(scriptsRun)).toEqual([['prepare', 'join']]);
  });

  it('is put back when it is edited, and left alone when only something is added', async () => {
    const simulation = await aCluster();
    const { manifests } = simulation.cluster.store;
    const key = 'ConfigMap kubelet-config';
    const before = manifests.get(key);
    manifests.set(key, { ...before, data: { kubelet: '{}' } });
    await simulation.runFor(70 * SECOND);
    expect(manifests.get(key)).toEqual(before);

    const applied = recordCalls(simulation, 'kubernetes.apply');
    manifests.set(key, { ...before, data: { ...before.data, note: 'mine' } });
    await simulation.runFor(70 * SECOND);
    expect(applied).toEqual([]);
  });

  it("includes the administrators' binding only when a control-plane node is to join", async () => {
    const simulation = await aCluster();
    const { manifests } = simulation.cluster.store;
    const key = 'ClusterRoleBinding kubeadm:cluster-admins';
    manifests.delete(key);
    await simulation.runFor(2 * MINUTE);
    expect(manifests.has(key)).toBe(false);

    replace(simulation, firstInService(simulation, CONTROL_PLANE));
    await simulation.until(
      'its successor is prepared',
      () => simulation.hosts.of(CONTROL_PLANE)[1]?.machine.runs.length,
    );
    expect(manifests.has(key)).toBe(true);
  });
});

describe("a control-plane node's Node object", () => {
  it.each([1, 3])('that is deleted has its machine replaced, of %i', async (controlPlanes) => {
    const simulation = await aCluster({ controlPlanes });
    const id = firstInService(simulation, CONTROL_PLANE);
    simulation.cluster.store.nodes.remove(nodeOf(simulation, id));
    await simulation.until('it is gone', () => !stateOf(simulation, id), 15 * MINUTE);
    await simulation.settle();

    expect(inService(simulation, CONTROL_PLANE)).toHaveLength(controlPlanes);
  });

  it('that is deleted before the first one is in service has its machine replaced too', async () => {
    const simulation = anAccount().create(0);
    await simulation.until('init has succeeded', () => cluster(simulation));
    const { id } = launched(simulation, CONTROL_PLANE);
    await simulation.until('it has a Node', () => nodeOf(simulation, id));
    simulation.cluster.store.nodes.remove(nodeOf(simulation, id));
    expect(stateOf(simulation, id)).toBe('Pending:Wait');
    await simulation.settle();

    expect(memberNames(simulation)).toEqual([launched(simulation, CONTROL_PLANE, 1).id]);
  });

  it("that registers again gets its role's labels", async () => {
    const simulation = await aCluster();
    const id = firstInService(simulation, CONTROL_PLANE);
    simulation.cluster.store.nodes.put({ ...nodeOf(simulation, id), labels: { 'muster/group': CONTROL_PLANE } });
    await simulation.runFor(70 * SECOND);

    expect(Object.keys(nodeOf(simulation, id).labels)).toEqual(
      expect.arrayContaining([CONTROL_PLANE_LABEL, 'node.kubernetes.io/exclude-from-external-load-balancers']),
    );
  });
});

it('a table that is emptied is fixed by one deploy, and certificates keep their age', async () => {
  const simulation = await aCluster({ workers: 1 });
  const before = [...simulation.hosts.all.keys()];
  await simulation.until('the lanes are idle', () => simulation.functions.running().length === 0);
  simulation.clock.leap(300 * DAY);
  await simulation.storage.table.write(simulation.storage.items().map((remove) => ({ remove })));
  simulation.publish(simulation.spec);
  await simulation.runFor(3 * MINUTE);
  await simulation.settle();

  expect(simulation.samples.findLast(({ name }) => name === 'CertificateDaysLeft').value).toBeCloseTo(65, 0);
  expect(await statusOf(simulation)).toMatchObject({ pending: [], problems: [], waits: [] });
  expect([...simulation.hosts.all.keys()]).toEqual(before);
});

it('snapshots that are deleted leave the status, which gives the remedy', async () => {
  const simulation = await aCluster();
  simulation.bucket.stored.clear();

  expect(await statusOf(simulation)).toMatchObject({
    backups: { newest: undefined },
    problems: [expect.stringContaining('muster backup')],
  });
});
