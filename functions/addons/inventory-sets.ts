/** Set operations on the releases and objects of add-ons. */
import type { ObjectName } from '../../shared/clients/kubernetes/types.ts';
import { objectKey } from '../../shared/store/addon-objects.ts';
import type { Inventory, InventoryObject } from '../../shared/store/table/addons.ts';

export type ObjectSet = Pick<Inventory, 'releases' | 'objects' | 'chartObjects'>;

export function subtract(held: ObjectSet, others: readonly ObjectSet[]): ObjectSet {
  const taken = new Set(others.flatMap(({ releases, objects }) => [...releases, ...objects].map(objectKey)));
  const isLeft = (thing: ObjectName | InventoryObject): boolean => !taken.has(objectKey(thing));
  return { releases: held.releases.filter(isLeft), objects: held.objects.filter(isLeft) };
}

export function union(held: Inventory, added: ObjectSet & Pick<Inventory, 'dependsOn'>): Inventory {
  const dependsOn = [...new Set([...(held.dependsOn ?? []), ...(added.dependsOn ?? [])])];
  return {
    ...held,
    ...(dependsOn.length > 0 && { dependsOn }),
    releases: distinct([...held.releases, ...added.releases]),
    objects: distinct([...held.objects, ...added.objects]),
    chartObjects: distinct([...(held.chartObjects ?? []), ...(added.chartObjects ?? [])]),
  };
}

export function intersects(one: ObjectSet, other: ObjectSet): boolean {
  const { releases, objects } = subtract(one, [other]);
  return releases.length < one.releases.length || objects.length < one.objects.length;
}

function distinct<T extends ObjectName>(things: readonly T[]): T[] {
  return [...new Map(things.map((thing) => [objectKey(thing), thing])).values()];
}
