import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { addonRequests } from '../../../../shared/store/table/addons.ts';
import { aChart, aManifest } from '../../world/addons.ts';
import { statusOf } from '../../world/status.ts';
import { aClusterWith, aSnapshot, changes, deploy, pending, present, restore } from '../support/addons.ts';
import { aCluster, recordCalls } from '../support/cluster.ts';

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
