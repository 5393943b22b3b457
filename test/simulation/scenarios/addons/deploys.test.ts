import { describe, expect, it } from 'vitest';
import { unpublishAddon } from '../../../../shared/controller/addons/publish.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { deploy as deploySettings } from '../../deploys.ts';
import * as operator from '../../operator.ts';
import { waits } from '../../world/actual-state.ts';
import { aChart, aManifest, declareAddons, declareInStack } from '../../world/addons.ts';
import { aClusterWith, aSnapshot, deploy, pending, present, restore } from '../support/addons.ts';
import { aCluster, failNextCall, memberNames, reasonsOf, recordCalls } from '../support/cluster.ts';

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
