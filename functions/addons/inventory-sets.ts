/** What an add-on holds in the cluster, and what of that nothing wants any more. */
import type { ObjectName } from '../../shared/clients/kubernetes/types.ts';
import { keyOf } from '../../shared/store/addon-objects.ts';
import type { HeldObject, Holdings } from '../../shared/store/table/addons.ts';

export type Things = Pick<Holdings, 'releases' | 'objects' | 'chartObjects'>;

export function without(held: Things, others: readonly Things[]): Things {
  const taken = new Set(others.flatMap(({ releases, objects }) => [...releases, ...objects].map(keyOf)));
  const isLeft = (thing: ObjectName | HeldObject): boolean => !taken.has(keyOf(thing));
  return { releases: held.releases.filter(isLeft), objects: held.objects.filter(isLeft) };
}

export function together(held: Holdings, added: Things): Holdings {
  return {
    ...held,
    releases: distinct([...held.releases, ...added.releases]),
    objects: distinct([...held.objects, ...added.objects]),
    chartObjects: distinct([...(held.chartObjects ?? []), ...(added.chartObjects ?? [])]),
  };
}

export function overlap(one: Things, other: Things): boolean {
  const { releases, objects } = without(one, [other]);
  return releases.length < one.releases.length || objects.length < one.objects.length;
}

function distinct<T extends ObjectName>(things: readonly T[]): T[] {
  return [...new Map(things.map((thing) => [keyOf(thing), thing])).values()];
}
