/** What add-ons have left in the cluster, and what a deploy would have them delete. */
import { timestamp } from '../../../shared/api/presentation.ts';
import type { AddonDiff, Proposal } from '../../../shared/api/viewer.ts';
import { HOW_TO_REPUBLISH } from '../../../shared/core/names.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { isStackComplete } from '../../../shared/core/stack-status.ts';
import { isCascading, objectKey } from '../../../shared/store/addon-objects.ts';
import { type Inventory, type InventoryObject, KEPT_SHOWN_FOR } from '../../../shared/store/table/addons.ts';
import type { ClusterView } from '../observe.ts';

export function keptObjectWarnings({ keptByAddons, declaredAddons, now }: ClusterView): string[] {
  const declared = new Set(declaredAddons.inventories.flatMap(cascadingOf).map(describe));
  // The table removes expired items only eventually.
  return keptByAddons
    .filter(({ at }) => now - at < KEPT_SHOWN_FOR)
    .flatMap(({ name, at, objects }) =>
      objects
        .filter((object) => !declared.has(describe(object)))
        .map(
          (object) =>
            `add-on ${name} gave up ${describe(object)} on ${timestamp(at).slice(0, 10)}, but did not delete it, ` +
            `since ${object.dependent} would have gone with it`,
        ),
    );
}

/** While the stack changes, an add-on can be in the spec before it is declared. */
export function missingDeclarations({ spec, declaredAddons, stackStatus }: ClusterView): string[] {
  if (isUnknown(stackStatus) || !isStackComplete(stackStatus)) return [];
  return (spec.addons ?? [])
    .filter((name) => !declaredAddons.declarations.some((each) => each.name === name))
    .map((name) => `the table holds no declaration of add-on ${name}, so no add-on is changed: ${HOW_TO_REPUBLISH}`);
}

/** For the cluster's own stack. What another stack declares stays. */
export function addonDiffs({ declaredAddons }: ClusterView, { addonParts }: Proposal): AddonDiff[] {
  if (!addonParts) return [];
  const { declarations } = declaredAddons;
  const inventories = declaredAddons.inventories.filter(({ stack }) => !stack);
  const wanted = [
    ...addonParts.flatMap(({ name, parts }) => parts ?? inventories.filter((held) => held.name === name)),
    ...declarations.filter(({ stack }) => stack),
  ];
  const objects = wanted.flatMap((each) => each.objects);
  const keys = new Set([...wanted.flatMap(({ releases }) => releases), ...objects].map(objectKey));
  const cascading = new Set(objects.filter(isCascading).map(describe));
  return inventories.flatMap((held): AddonDiff[] => {
    const isDropped = !addonParts.some(({ name }) => name === held.name);
    if (isDropped && declarations.some(({ name, isRetained }) => name === held.name && isRetained))
      return [{ name: held.name, change: 'removed', deleted: [], keptIfInUse: [] }];
    const deleted = [...held.releases, ...held.objects.filter((each) => !isCascading(each))]
      .map(objectKey)
      .filter((key) => !keys.has(key));
    const keptIfInUse = cascadingOf(held)
      .filter(({ release }) => !release || !keys.has(objectKey(release)))
      .map(describe)
      .filter((name) => !cascading.has(name));
    if (!isDropped && deleted.length + keptIfInUse.length === 0) return [];
    return [{ name: held.name, change: isDropped ? 'removed' : 'kept', deleted, keptIfInUse }];
  });
}

function cascadingOf({ objects, chartObjects = [] }: Inventory): InventoryObject[] {
  return [...objects, ...chartObjects].filter(isCascading);
}

function describe({ kind, name }: Pick<InventoryObject, 'kind' | 'name'>): string {
  return `${kind} ${name}`;
}
