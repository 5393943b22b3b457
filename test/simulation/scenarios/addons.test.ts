import { describe, expect, it } from 'vitest';
import { unpublishAddon } from '../../../shared/controller/addons/publish.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { pendingAddons } from '../../../shared/store/addon-objects.ts';
import {
  addonRecords,
  addonRequests,
  declarations,
  inventories,
  readDeclaredAddons,
} from '../../../shared/store/table/addons.ts';
import { deploy as deploySettings } from '../deploys.ts';
import * as operator from '../operator.ts';
import { inService, recovery, waits } from '../world/actual-state.ts';
import { aChart, aManifest, declareAddons, declareInStack } from '../world/addons.ts';
import { statusOf } from '../world/status.ts';
import { aCluster, anAccount, failNextCall, memberNames, reasonsOf, recordCalls, WORKERS } from './support/cluster.ts';

const present = ({ helm }) => [...helm.present.keys()].map((key) => key.replace(/.*\//, ''));

async function deploy(simulation, addons, time = MINUTE) {
  simulation.enterStackStatus('UPDATE_IN_PROGRESS');
  declareAddons(simulation, addons)();
  simulation.enterStackStatus('UPDATE_COMPLETE');
  await simulation.runFor(time);
}

async function pending({ spec, storage }) {
  return pendingAddons(spec, storage.records('addon'), undefined, await readDeclaredAddons(storage.table));
}

async function aClusterWith(addons) {
  const simulation = await aCluster();
  await deploy(simulation, addons);
  return simulation;
}

async function aSnapshot(simulation) {
  const at = simulation.clock.now();
  const newest = () => simulation.bucket.newestFirst()[0].snapshot;
  await simulation.until('there is a snapshot', () => newest().takenAt > at, 20 * MINUTE);
  return newest().id;
}

async function restore(simulation, id) {
  simulation.mayLoseQuorum = true;
  operator.restore(simulation, id);
  await simulation.until('it is restored', () => recovery(simulation)?.restored, 20 * MINUTE);
  await simulation.runFor(2 * MINUTE);
}

const changes = (simulation) =>
  ['helm.install', 'helm.rollBack', 'objects.apply'].map((name) => recordCalls(simulation, name));

describe('add-ons', () => {
  it('are not installed by a job that stalled until another had taken its lease', async () => {
    const simulation = await aCluster();
    const installs = recordCalls(simulation, 'helm.install');
    const end = simulation.wire.intercept(({ name, process }) => {
      // Its last call before Helm writes the inventory.
      if (name !== 'kubernetes.writeSecret' || process.lane !== 'addons') return undefined;
      end();
      process.freeze(4 * MINUTE);
      return undefined;
    });
    await deploy(simulation, { web: aChart('web') }, 5 * MINUTE);
    expect([present(simulation), installs.length]).toEqual([['web'], 1]);
  });

  it('are applied in order, again only when they change, and removed when dropped', async () => {
    const simulation = await aClusterWith({ z: aManifest('one', 'two'), web: aChart('web'), a: aManifest('three') });
    expect(present(simulation)).toEqual(['one', 'two', 'web', 'three']);
    const [installs, applies] = ['helm.install', 'objects.apply'].map((name) => recordCalls(simulation, name));

    await deploy(simulation, { z: aManifest('one', 'two'), web: aChart('web', { version: '2.0.0' }) });
    expect(installs.map(({ args }) => args[1].version)).toEqual(['2.0.0']);
    expect(applies).toEqual([]);
    expect(present(simulation)).toEqual(['one', 'two', 'web']);

    await deploy(simulation, { z: aManifest('two') });
    expect(present(simulation)).toEqual(['two']);
    expect(await pending(simulation)).toEqual([]);
  });

  it('lose nothing that only moves to another add-on or another name', async () => {
    const simulation = await aClusterWith({ first: aManifest('one', 'two'), old: aChart('web') });
    const removals = ['objects.remove', 'helm.uninstall'].map((name) => recordCalls(simulation, name));

    await deploy(simulation, { first: aManifest('one'), second: aManifest('two'), new: aChart('web') });

    expect(removals).toEqual([[], []]);
    expect(await pending(simulation)).toEqual([]);
  });

  it('keep what a manifest had until its new objects are in, and uninstall a release that is renamed', async () => {
    const simulation = await aClusterWith({ web: aChart('web'), team: aManifest('old') });
    simulation.helm.refused.add('bad');

    await deploy(simulation, { web: aChart('site'), team: aManifest('half', 'bad') });
    expect(present(simulation)).toEqual(['old', 'site', 'half']);

    simulation.helm.refused.clear();
    await deploy(simulation, { web: aChart('site'), team: aManifest('old') });
    expect(present(simulation)).toEqual(['old', 'site']);
  });

  it.each(['UPDATE_IN_PROGRESS', 'UPDATE_FAILED', 'UPDATE_ROLLBACK_FAILED'])(
    'are as they were after an update that is rolled back from %s',
    async (status) => {
      const before = { team: aManifest('one', 'two'), web: aChart('web') };
      const simulation = await aClusterWith(before);
      const removals = recordCalls(simulation, 'helm.uninstall');

      simulation.enterStackStatus(status);
      declareAddons(simulation, { extra: aManifest('three'), team: aManifest('one') });
      await simulation.runFor(2 * MINUTE);
      expect(present(simulation)).toEqual(['one', 'two', 'web', 'three']);
      expect(reasonsOf(simulation, 'team')).toEqual(['stack-updating']);
      declareAddons(simulation, before)();
      simulation.enterStackStatus('UPDATE_ROLLBACK_COMPLETE');
      await simulation.runFor(MINUTE);

      expect(present(simulation)).toEqual(['one', 'two', 'web']);
      expect(removals).toEqual([]);
    },
  );

  it('stay installed while their resources are deleted with the cluster', async () => {
    const simulation = await aClusterWith({ data: aManifest('claim') });

    simulation.enterStackStatus('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
    await unpublishAddon({ table: simulation.storage.table, clock: simulation.clock }, { Name: 'data', Terms: '{}' });
    await simulation.runFor(2 * MINUTE);

    expect(present(simulation)).toEqual(['claim']);
  });

  it('are applied again when a function died in an upgrade that was then rolled back', async () => {
    const simulation = await aClusterWith({ web: aChart('web') });
    failNextCall(simulation, 'helm.install', 'killed-after');

    await deploy(simulation, { web: aChart('web', { version: '2.0.0' }) }, 10 * SECOND);
    expect(simulation.helm.present.get('release default/web').version).toBe('2.0.0');
    await deploy(simulation, { web: aChart('web') }, 3 * MINUTE);

    expect(simulation.helm.present.get('release default/web').version).toBe('1.0.0');
  });

  it("wait for the control plane's minor when they are made for it, hold up no other, and call nobody meanwhile", async () => {
    const simulation = await aClusterWith({
      scaler: aChart('scaler', {}, { isDefault: true, minor: 35 }),
      web: aChart('web'),
    });

    expect(present(simulation)).toEqual(['web']);
    expect(waits(simulation)).toMatchObject([
      { subject: 'scaler', detail: 'not every control-plane node runs 1.35 yet' },
    ]);

    await simulation.runFor(30 * MINUTE);
    expect(simulation.samples.filter(({ name, value }) => name === 'OverdueWaits' && value > 0)).toEqual([]);
  });
});

describe('add-ons, beside the other lanes,', () => {
  it('move to a new minor only when the last old control-plane node has left etcd', async () => {
    const simulation = await aCluster({ settings: { kubernetesVersion: '1.33.4' } });
    const [old] = memberNames(simulation);
    const installs = [];
    // Cilium moves to its next minor at once.
    const isScaler = ({ name, args }) => name === 'helm.install' && JSON.stringify(args).includes('scaler');
    simulation.wire.onWrite((call) => isScaler(call) && installs.push(memberNames(simulation)));

    deploySettings(simulation, { kubernetesVersion: '1.34.3' });
    declareAddons(simulation, { scaler: aChart('scaler', {}, { isDefault: true, minor: 34 }) });
    await simulation.until('it is installed', () => present(simulation).length > 0, 20 * MINUTE);

    expect(installs).toEqual([[expect.not.stringContaining(old)]]);
  });

  it('change only when a pause of the cluster has ended', async () => {
    const simulation = await aClusterWith({ web: aChart('web') });
    operator.pause(simulation);

    await deploy(simulation, { team: aManifest('one') });
    expect(present(simulation)).toEqual(['web']);
    expect(waits(simulation, 'addons').map(({ reason }) => reason)).toEqual(['paused', 'paused']);

    operator.resume(simulation);
    await simulation.runFor(MINUTE);
    expect(present(simulation)).toEqual(['one']);
  });

  it.each(['UPDATE_COMPLETE', 'UPDATE_ROLLBACK_FAILED'])(
    'are applied again, in order, to a snapshot that lacks them, with the stack in %s',
    async (status) => {
      const simulation = await aCluster();
      const snapshot = await aSnapshot(simulation);
      await deploy(simulation, { web: aChart('web'), team: aManifest('one') });
      const applied = recordCalls(simulation, 'objects.apply');

      simulation.enterStackStatus(status);
      await restore(simulation, snapshot);

      expect(applied).toHaveLength(1);
      expect(present(simulation)).toEqual(['web', 'one']);
    },
  );
});

describe('after a restore, an add-on', () => {
  it('that the snapshot holds as it is declared is left alone, and so is the network', async () => {
    const simulation = await aClusterWith({ web: aChart('web'), team: aManifest('one') });
    const snapshot = await aSnapshot(simulation);
    const calls = changes(simulation);

    await restore(simulation, snapshot);

    expect(calls).toEqual([[], [], []]);
    expect((await statusOf(simulation)).pending).toEqual([]);
  });

  it('that was dropped or changed since the snapshot is dropped or changed again', async () => {
    const simulation = await aClusterWith({ web: aChart('web'), old: aManifest('old'), team: aManifest('one', 'two') });
    const snapshot = await aSnapshot(simulation);
    await deploy(simulation, { team: aManifest('one') });

    await restore(simulation, snapshot);

    expect(present(simulation)).toEqual(['one']);
  });

  it("of another stack's, which this one does not declare, stays", async () => {
    const simulation = await aClusterWith({ theirs: aManifest('one') });
    const { secrets } = simulation.cluster.store;
    const inventory = secrets.get('kube-system/muster-addon-theirs');
    secrets.put({ ...inventory, labels: { ...inventory.labels, 'muster/stack': 'another' } });
    await simulation.storage.table.write([{ remove: { partition: 'addon-holdings', id: 'theirs' } }]);

    await deploy(simulation, {}, 2 * MINUTE);

    expect(present(simulation)).toEqual(['one']);
  });
});

describe('what a person has deleted', () => {
  it("of the network's objects is put back, with no repository", async () => {
    const simulation = await aCluster();
    simulation.helm.failure = 'the repository cannot be reached';

    simulation.helm.deleteNetwork();
    await simulation.until('it is back', () => simulation.cluster.store.hasNetwork, 70 * SECOND);

    await simulation.settle();
  });

  it('of the table is known again after a deploy, which applies nothing and still removes what it drops', async () => {
    const simulation = await aClusterWith({ web: aChart('web'), team: aManifest('one'), old: aManifest('old') });
    const { table } = simulation.storage;
    const calls = changes(simulation);
    for (const partition of ['addon', 'addon-holdings', 'addon-declaration', 'addon-content']) {
      await table.write((await table.list(partition)).map((remove) => ({ remove })));
    }

    await deploy(simulation, { web: aChart('web'), team: aManifest('one') });

    expect([present(simulation), await pending(simulation), ...calls]).toEqual([['web', 'one'], [], [], [], []]);
  });

  it('of another add-on is put back when that is asked for', async () => {
    const simulation = await aClusterWith({ team: aManifest('one') });
    const applied = recordCalls(simulation, 'objects.apply');

    await simulation.storage.table.write([addonRequests.put('team', { name: 'team', at: simulation.clock.now() })]);
    expect(await pending(simulation)).toEqual(['add-on team is not applied yet']);
    await simulation.runFor(3 * MINUTE);

    expect([applied.length, await pending(simulation)]).toEqual([1, []]);
  });
});

describe("a chart's hook", () => {
  it('may take ten minutes, and holds up a later add-on for two', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: 10 * MINUTE });

    await deploy(simulation, { db: aChart('db'), team: aManifest('one') }, 100 * SECOND);
    expect(waits(simulation).map(({ detail }) => detail)).toEqual(['its job is running', 'it comes after db']);
    await simulation.runFor(30 * SECOND);
    expect(present(simulation)).toEqual(['one']);
    await simulation.runFor(9 * MINUTE);

    expect([present(simulation), simulation.helm.hooksRun]).toEqual([['one', 'db'], ['install db']]);
  });

  it('that takes longer than a function can is named, and not started again while it runs', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: 25 * MINUTE });

    await deploy(simulation, { db: aChart('db') }, 20 * MINUTE);
    expect(waits(simulation)).toMatchObject([{ detail: expect.stringContaining('hook Job.batch default/db-hook') }]);
    expect(simulation.helm.hooksRun).toEqual(['install db']);

    simulation.helm.hooks.set('db', { takes: SECOND });
    await simulation.settle();
  });

  it('that fails the first install is run by an install again', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: SECOND, fails: true });
    await deploy(simulation, { db: aChart('db') }, 4 * SECOND);

    simulation.helm.hooks.set('db', { takes: SECOND });
    await simulation.settle();

    expect(simulation.helm.hooksRun).toEqual(['install db', 'install db']);
  });

  it('does not collide with the job of another add-on that takes its release over', async () => {
    const simulation = await aCluster();
    simulation.helm.hooks.set('db', { takes: 5 * MINUTE });
    await deploy(simulation, { old: aChart('db') });
    const installs = recordCalls(simulation, 'helm.install');

    await deploy(simulation, { new: aChart('db', { version: '2.0.0' }) }, 3 * MINUTE);
    expect([installs, waits(simulation).at(-1).detail]).toEqual([[], 'its job starts after that of old']);

    await simulation.settle();
  });
});

describe('an add-on that fails', () => {
  it('is retried ever more slowly, counted and shown, and holds up no other for long, and no worker', async () => {
    const simulation = anAccount();
    simulation.helm.refused.add('metrics').add('web');
    const tries = recordCalls(simulation, 'helm.install');
    const metrics = aChart('metrics', {}, { isDefault: true });
    declareAddons(simulation, { metrics, first: aManifest('one'), web: aChart('web'), last: aManifest('two') });

    await simulation.create(2).runFor(8 * MINUTE);

    const times = tries.filter(({ args }) => args[1].release === 'web').map(({ at }) => at);
    const gaps = times.slice(1).map((at, index) => Math.floor((at - times[index]) / (5 * SECOND)));
    expect(gaps.slice(0, 5)).toEqual([1, 2, 4, 8, 16]);
    expect(waits(simulation).map(({ subject, detail }) => `${subject}: ${detail}`)).toEqual([
      expect.stringMatching(/^metrics: try \d failed: metrics is refused$/),
      `web: try ${times.length} failed: web is refused`,
    ]);
    expect(present(simulation)).toEqual(['one', 'two']);
    expect(await pending(simulation)).toContain('add-on web is not applied yet');
    expect(inService(simulation, WORKERS)).toHaveLength(2);

    simulation.helm.refused.clear();
    await simulation.runFor(6 * MINUTE);
    expect(present(simulation).sort()).toEqual(['metrics', 'one', 'two', 'web']);
  });

  it('slowly, as all the defaults do where their repositories are out of reach, leaves the others their turn', async () => {
    const simulation = await aCluster();
    const defaults = ['a', 'b', 'c', 'd'];
    simulation.wire.intercept(({ name, args }) =>
      name === 'helm.install' && defaults.includes(args[1].release) ? 'unanswered' : undefined,
    );
    const charts = Object.fromEntries(defaults.map((name) => [name, aChart(name, {}, { isDefault: true })]));

    await deploy(simulation, { ...charts, team: aManifest('one') }, 15 * MINUTE);

    expect(present(simulation)).toEqual(['one']);
    expect(new Set(waits(simulation).map(({ subject }) => subject))).toEqual(new Set(defaults));
  });

  it('to be removed is shown too, and holds up nothing', async () => {
    const simulation = await aClusterWith({ web: aChart('web') });
    simulation.helm.refused.add('web');

    await deploy(simulation, { team: aManifest('one') });

    expect(present(simulation)).toEqual(['web', 'one']);
    expect(waits(simulation)).toMatchObject([{ subject: 'web', reason: 'addon-backoff' }]);
    expect(await pending(simulation)).toEqual(['add-on web is not removed yet']);
  });
});

describe("another stack's add-ons", () => {
  async function deployShop(simulation, addons) {
    declareInStack(simulation, 'Shop', addons)();
    await simulation.runFor(2 * MINUTE);
  }

  it("go with that stack, and with no deploy of the cluster's", async () => {
    const simulation = await aClusterWith({ web: aChart('web'), data: aManifest('claim') });
    await deployShop(simulation, { 'shop-db': aManifest('db') });

    await deploy(simulation, { web: aChart('web') });
    expect(present(simulation)).toEqual(['web', 'db']);

    await deployShop(simulation, {});
    expect([present(simulation), await pending(simulation)]).toEqual([['web'], []]);
  });

  it('lose nothing to an update that rolls back, and change once one has ended', async () => {
    const simulation = await aCluster();
    await deployShop(simulation, { 'shop-db': aManifest('claim', 'db') });
    const removals = recordCalls(simulation, 'objects.remove');

    simulation.otherStacks.set('Shop', 'UPDATE_IN_PROGRESS');
    await deployShop(simulation, { 'shop-db': aManifest('db') });
    expect(waits(simulation)).toMatchObject([{ subject: 'shop-db', reason: 'stack-updating' }]);
    await deployShop(simulation, { 'shop-db': aManifest('claim', 'db') });
    simulation.otherStacks.clear();
    await simulation.runFor(2 * MINUTE);
    expect(removals).toEqual([]);

    await deployShop(simulation, { 'shop-db': aManifest('db') });
    expect(present(simulation)).toEqual(['db']);
  });

  it('stay installed when the table loses all that it knew of them', async () => {
    const simulation = await aCluster();
    await deployShop(simulation, { 'shop-db': aManifest('db') });

    await simulation.storage.table.write(
      [declarations, inventories, addonRecords].map((kind) => kind.remove('shop-db')),
    );
    await simulation.runFor(5 * MINUTE);

    expect(present(simulation)).toEqual(['db']);
  });

  it('are removed again when a restore brings them back', async () => {
    const simulation = await aCluster();
    await deployShop(simulation, { 'shop-db': aManifest('db') });
    const snapshot = await aSnapshot(simulation);
    await deployShop(simulation, {});

    const removals = recordCalls(simulation, 'objects.remove');

    await restore(simulation, snapshot);

    expect([present(simulation), removals.length]).toEqual([[], 1]);
  });

  it("take over what the cluster's stack has retained, with no uninstall", async () => {
    const simulation = await aClusterWith({ web: aChart('web', {}, { isRetained: true }) });
    const [installs, uninstalls] = ['helm.install', 'helm.uninstall'].map((name) => recordCalls(simulation, name));

    await deploy(simulation, {});
    await deployShop(simulation, { 'shop-web': aChart('web') });

    expect([present(simulation), installs, uninstalls, await pending(simulation)]).toEqual([['web'], [], [], []]);
  });
});

describe('an add-on that depends on another', () => {
  const database = { ...aManifest('db'), dependsOn: ['operator'] };

  it('waits until that is ready, however long it takes, and holds up no other', async () => {
    const simulation = await aCluster();
    simulation.helm.timeToReady = 10 * MINUTE;

    await deploy(simulation, { database, operator: aChart('operator'), later: aManifest('one') }, 9 * MINUTE);
    expect(present(simulation)).toEqual(['operator', 'one']);
    expect(waits(simulation)).toMatchObject([
      {
        reason: 'addon-dependency',
        detail: 'it depends on operator, whose Deployment operator has 0 of 1 pods available',
      },
    ]);

    await simulation.runFor(3 * MINUTE);
    expect(present(simulation)).toEqual(['operator', 'one', 'db']);
  });

  it.each([
    ['is dropped with it', {}],
    ['gives up its objects and the dependency', { database: aManifest('other') }],
  ])('keeps that installed until its own objects are gone, when it %s', async (_how, next) => {
    const simulation = await aCluster();
    await deploy(simulation, { operator: aChart('operator'), database }, 2 * MINUTE);
    simulation.helm.refused.add('db');

    await deploy(simulation, next, 10 * MINUTE);
    expect(present(simulation)).toEqual(expect.arrayContaining(['operator', 'db']));

    simulation.helm.refused.clear();
    await simulation.runFor(6 * MINUTE);
    expect(present(simulation).filter((name) => name !== 'other')).toEqual([]);
  });

  it("keeps that installed when the cluster's stack drops it, and says why", async () => {
    const simulation = await aClusterWith({ operator: aChart('operator') });
    declareInStack(simulation, 'Shop', { 'shop-db': database })();
    await simulation.runFor(2 * MINUTE);

    await deploy(simulation, {}, 5 * MINUTE);

    expect(present(simulation)).toEqual(['operator', 'db']);
    expect(waits(simulation)).toMatchObject([
      { subject: 'operator', detail: 'it is not removed while shop-db depends on it' },
    ]);
  });
});
