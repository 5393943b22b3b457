import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { addonRecords, declarations, inventories } from '../../../../shared/store/table/addons.ts';
import { waits } from '../../world/actual-state.ts';
import { aChart, aManifest, declareInStack } from '../../world/addons.ts';
import { aClusterWith, aSnapshot, deploy, pending, present, restore } from '../support/addons.ts';
import { aCluster, recordCalls } from '../support/cluster.ts';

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
