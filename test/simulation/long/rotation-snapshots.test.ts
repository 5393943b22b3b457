import { describe, expect, it } from 'vitest';
import { clusterInfoOf } from '../../../functions/admin/spec/cluster-info.ts';
import { trustedByExtensions } from '../credentials/extension-authentication.ts';
import { keysTrusted, storedAuthorities } from '../credentials/stored.ts';
import {
  ALL_KEYS,
  aClusterToRotate,
  backUp,
  NO_OVERLAP,
  newKeys,
  restoreSnapshot,
  rotate,
  rotateFully,
  untilStep,
} from '../scenarios/support/rotation.ts';
import { KEPT, snapshotsOf, successorOf } from '../scenarios/support/start-from.ts';
import type { Simulation } from '../simulation.ts';

async function startFrom(old: Simulation, snapshot: string, kept?): Promise<Simulation> {
  await old.tearDown();
  const changes = { controlPlanes: 1, startFrom: { ...KEPT, snapshot }, settings: NO_OVERLAP, kept };
  const { simulation, create } = await successorOf(old, changes);
  await create();
  await simulation.create(0).until('it serves', () => simulation.network.clusters[0]?.store.nodes.list().length);
  simulation.enterStackStatus('CREATE_COMPLETE');
  return simulation.settle();
}

function stateOf({ cluster: { store } }: Simulation) {
  return [store.secrets.get('shop/a').encryptedWith.name, ...trustedByExtensions(store, 'kubernetes')];
}

describe('a snapshot from before a rotation', () => {
  it('restores after one and after two, also through startFrom, and brings no withdrawn trust back', async () => {
    const simulation = await aClusterToRotate({ workers: 0 });
    const first = await backUp(simulation);
    await rotateFully(simulation);
    const second = await backUp(simulation);
    await rotateFully(simulation);

    for (const snapshot of [second, first]) {
      await restoreSnapshot(simulation, snapshot);
      await simulation.settle();
      expect(stateOf(simulation)).toEqual(['muster-3', 'kubernetes-7']);
    }
    expect(stateOf(await startFrom(simulation, first))).toEqual(['muster-3', 'kubernetes-7']);
  });

  it.each(['trust workers', 'switch control-plane'])('starts a stack that ends one left at "%s"', async (step) => {
    const old = await aClusterToRotate();
    const snapshot = await backUp(old);
    await rotate(old);
    await untilStep(old, step);

    const simulation = await startFrom(old, snapshot);

    expect([newKeys(simulation), stateOf(simulation)]).toEqual([ALL_KEYS, ['muster-2', 'kubernetes-1']]);
  });
});

it('a copy of the secret from the start of a rotation starts a stack without what was withdrawn since', async () => {
  const old = await aClusterToRotate({ workers: 0 });
  await rotate(old);
  await untilStep(old, 'trust control-plane');
  const copy = old.authorities.versions.at(-1);
  await old.settle();
  const snapshot = await backUp(old);
  const note = clusterInfoOf(old.spec, storedAuthorities(old));
  const archive = { snapshots: () => snapshotsOf(old), readClusterInfo: async () => note };

  const simulation = await startFrom(old, snapshot, { authorities: { read: async () => copy }, archive });

  expect(stateOf(simulation)).toEqual(['muster-2', 'kubernetes-1']);
  expect(simulation.authorities.versions.map(({ text }) => keysTrusted(JSON.parse(text)))).toEqual([
    keysTrusted(storedAuthorities(old)),
  ]);
});
