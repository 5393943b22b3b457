/** A person deletes any one object in the cluster, or any one item of the table. */
import { MINUTE } from '../../../../shared/core/clock.ts';
import { keyOf, type Store } from '../../kubernetes/store.ts';
import type { Simulation } from '../../simulation.ts';
import { cluster } from '../../world/actual-state.ts';
import { callOperator } from './commands.ts';
import { atRandomTime, type Operation } from './operation.ts';
import { followStatusAdvice } from './status-advice.ts';

export interface Deletion {
  readonly kind: string;
  readonly name: string;
  carryOut(): unknown;
}

function objectsIn(store: Store): Deletion[] {
  const objects = (['nodes', 'pods', 'budgets', 'requests', 'secrets'] as const).flatMap((kind) =>
    store[kind].list().map((each) => ({ kind, name: keyOf(each), carryOut: () => store[kind].remove(each as never) })),
  );
  // What a release has installed is kept there too, and is no object.
  const manifests = [...store.manifests]
    .filter(([, { metadata }]) => metadata)
    .map(([key, { kind, metadata }]) => ({
      kind,
      name: metadata.name,
      carryOut: () => store.manifests.delete(key),
    }));
  return [...objects, ...manifests];
}

/** Each kind is as likely as another, however many there are of it. */
export const deleteOneObject: Operation = (simulation, rng) =>
  atRandomTime(simulation, rng, 2 * MINUTE, () => {
    const store = cluster(simulation)?.store;
    if (!store) return deleteOneObject(simulation, rng);
    const kinds = Map.groupBy(objectsIn(store), ({ kind }) => kind);
    const deletion = rng.pick(rng.pick([...kinds.values()]) ?? []);
    simulation.timeline.note('operator', `deletes ${deletion?.kind} ${deletion?.name}`);
    const parts = simulation.helm.present.size;
    deletion?.carryOut();
    followStatusAdvice(simulation);
    if (simulation.helm.present.size < parts) simulation.clock.after(2 * MINUTE, () => reapplyAddons(simulation));
  });

/** The manual's remedy for an add-on's object, which the status does not look for. */
async function reapplyAddons(simulation: Simulation): Promise<void> {
  for (const addon of simulation.spec.addons ?? []) await callOperator(simulation, { ask: 'reapply', addon });
}

export const deleteOneItem: Operation = (simulation, rng) =>
  atRandomTime(simulation, rng, 2 * MINUTE, () => {
    const kinds = Map.groupBy(simulation.storage.keys(), ({ partition }) => partition.split('#')[0]);
    const item = rng.pick(rng.pick([...kinds.values()]) ?? []);
    if (!item) return;
    simulation.timeline.note('operator', `deletes the item ${item.partition} ${item.id}`);
    simulation.storage.delete(item);
    followStatusAdvice(simulation);
  });
