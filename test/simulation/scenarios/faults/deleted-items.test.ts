/** A person deletes one item of the table. */
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { declarations } from '../../../../shared/store/table/addons.ts';
import { deployWorkers } from '../../deploys.ts';
import { replace, restore } from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, instances, recovery, stateOf, waits } from '../../world/actual-state.ts';
import { aChart, aManifest, declareAddons } from '../../world/addons.ts';
import { statusOf } from '../../world/status.ts';
import { aCluster, anAccount, CONTROL_PLANE, launched, scriptsRun, tokens, WORKERS } from '../support/cluster.ts';
import { aRecoveryCluster, killAll, notesIn, writeNote } from '../support/recovery.ts';

function itemsIn({ storage }: Simulation, partition: string) {
  return storage.keys().filter((key) => key.partition === partition);
}

function deleteItems(simulation: Simulation, partition: string): void {
  expect(itemsIn(simulation, partition)).not.toEqual([]);
  for (const key of itemsIn(simulation, partition)) simulation.storage.delete(key);
}

describe('a cluster that is given add-ons, a new worker and a new control-plane node', () => {
  it.each(
    [
      ['spec', 'init', 'backup', 'lease', 'report', 'fingerprint', 'configured', 'exemption'],
      ['addon', 'addon-declaration', 'addon-content', 'addon-holdings', 'addon-job'],
      ['join#worker', 'leave#worker', 'replacement', 'condemnation', 'stable#worker', 'outcome#leave'],
      ['join#control-plane', 'leave#control-plane', 'control-plane', 'snapshot-request', 'stable#control-plane'],
      ['copy#spec', 'copy#init', 'copy#join#worker', 'copy#replacement', 'outcome#join'],
    ].map((kinds) => [kinds]),
  )('ends the same when it loses the items %j', async (kinds) => {
    const simulation = await aCluster({ workers: 1 });
    const old = instances(simulation).map(({ id }) => id);
    for (const key of itemsIn(simulation, 'snapshot-request')) simulation.storage.delete(key);
    declareAddons(simulation, { web: aChart('web'), team: aManifest('one') });
    for (const id of old) replace(simulation, id);
    const left = new Set(kinds);
    await simulation.until('each kind has been stored', () => {
      for (const kind of left)
        if (itemsIn(simulation, kind).length > 0 && left.delete(kind)) deleteItems(simulation, kind);
      return left.size === 0;
    });
    await simulation.settle(10 * MINUTE);
    await simulation.runFor(2 * MINUTE);

    expect(old.map((id) => stateOf(simulation, id))).toEqual([undefined, undefined]);
    expect(simulation.hosts.all.size).toBe(4);
    expect(simulation.helm.present.size).toBe(2);
    expect(await statusOf(simulation)).toMatchObject({ pending: [], problems: [], waits: [] });
  });
});

it.each([WORKERS, CONTROL_PLANE])('a join in %s keeps its token when its record is deleted', async (group) => {
  const simulation = await aCluster();
  if (group === WORKERS) simulation.scale(1);
  else simulation.resizeControlPlane(3);
  const index = group === WORKERS ? 0 : 1;
  await simulation.until('kubeadm runs', () =>
    simulation.hosts.of(group).some((host) => scriptsRun(host).includes('join')),
  );
  expect(tokens(simulation)).toHaveLength(1);
  deleteItems(simulation, `join#${group === WORKERS ? 'worker' : group}`);
  await simulation.settle();

  expect(scriptsRun(launched(simulation, group, index))).toEqual(['prepare', 'join']);
  expect(simulation.storage.records('failure')).toEqual([]);
});

it("an init ends although its machine's join record is deleted", async () => {
  const simulation = anAccount().create(0);
  await simulation.until('init runs', () => simulation.hosts.of(CONTROL_PLANE)[0]?.machine.runs.length === 2);
  deleteItems(simulation, 'join#control-plane');
  await simulation.settle(5 * MINUTE);

  expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(1);
});

it.each(['join#control-plane', 'init'])(
  'a restore gives the snapshot that was named without the item %s',
  async (kind) => {
    const { simulation } = await aRecoveryCluster({ controlPlanes: 1, workers: 0 });
    const [named] = simulation.bucket.newestFirst();
    writeNote(simulation, 'later');
    restore(simulation, named.snapshot.id);
    await simulation.until('it runs', () => simulation.hosts.of(CONTROL_PLANE)[1]?.machine.runs.length === 2);
    deleteItems(simulation, kind);
    await simulation.settle(10 * MINUTE);

    expect(recovery(simulation)?.restored?.snapshotId).toBe(named.snapshot.id);
    expect(inService(simulation, CONTROL_PLANE)).toEqual([launched(simulation, CONTROL_PLANE, 1).id]);
    expect(notesIn(simulation)).toEqual([]);
  },
);

it('a lost control plane is recovered although the record of its voters is deleted', async () => {
  const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1, workers: 0 });
  killAll(simulation, ids);
  simulation.storage.delete({ partition: 'control-plane', id: 'voters' });
  await simulation.until('it is restored', () => recovery(simulation)?.restored, 10 * MINUTE);
});

it("nothing is left of a control-plane node's unhealthy record whose item is deleted", async () => {
  const simulation = await aCluster();
  const { id } = launched(simulation, CONTROL_PLANE);
  const { nodes } = simulation.cluster.store;
  nodes.remove(nodes.get(id));
  const sickness = () => simulation.storage.keys().filter((key) => key.id === `${id} sickness`);
  await simulation.until('it is noted', () => sickness().length > 0);
  simulation.storage.delete({ partition: 'control-plane', id: `${id} sickness` });

  expect(sickness()).toEqual([]);
});

it('nothing is left of a replacement whose item is deleted while its lane cannot see the instance go', async () => {
  const simulation = await aCluster({ workers: 1 });
  const { id } = launched(simulation, WORKERS);
  deployWorkers(simulation, { diskSize: 80 });
  await simulation.until('it is terminated', () => stateOf(simulation, id)?.startsWith('Terminating'));
  deleteItems(simulation, 'replacement');
  const end = simulation.wire.intercept(({ process, service }) =>
    process.lane === 'reconcile' && service === 'autoscaling' ? 'refused' : undefined,
  );
  await simulation.runFor(2 * MINUTE);
  end();
  await simulation.runFor(2 * MINUTE);

  expect(itemsIn(simulation, 'copy#replacement')).toEqual([]);
});

it('a halted rollout stays halted, and its group still grows, without its failure and its stable revision', async () => {
  const simulation = await aCluster({ workers: 1 });
  deployWorkers(simulation, { commands: { beforeJoin: ['exit 1'] } });
  await simulation.until('it halts', () => waits(simulation).some(({ reason }) => reason === 'rollout-halted'));
  await simulation.runFor(3 * MINUTE);
  deleteItems(simulation, 'failure');
  deleteItems(simulation, 'stable#worker');
  simulation.scale(2);
  await simulation.runFor(5 * MINUTE);

  expect(inService(simulation, WORKERS)).toHaveLength(2);
  expect(simulation.storage.records('failure')).toHaveLength(1);
});

describe("an add-on's declaration", () => {
  async function withAddon() {
    const simulation = await aCluster();
    declareAddons(simulation, { web: aChart('web') });
    return simulation.settle();
  }

  it('that is deleted changes nothing', async () => {
    const simulation = await withAddon();
    deleteItems(simulation, 'addon-declaration');
    await simulation.runFor(3 * MINUTE);

    expect(simulation.helm.present.size).toBe(1);
    expect(await statusOf(simulation)).toMatchObject({ pending: [], problems: [], waits: [] });
  });

  it('that is deleted with its copy leaves the add-on installed, and the status gives the command', async () => {
    const simulation = await withAddon();
    await simulation.storage.table.write([declarations.remove('web')]);
    await simulation.runFor(3 * MINUTE);

    expect(simulation.helm.present.size).toBe(1);
    expect((await statusOf(simulation)).problems).toEqual([
      expect.stringMatching(/no declaration of add-on web.*cdk deploy --context muster:republish=/),
    ]);
  });
});
