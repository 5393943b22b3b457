/** Why an add-on cannot be declared beside the others. The synthesis asks, and the deploy asks again across apps. */
import { objectKey } from './addon-objects.ts';
import type { Inventory } from './table/addons.ts';

type Dependent = Pick<Inventory, 'name' | 'dependsOn'>;

function keysOf({ releases, objects }: Inventory): string[] {
  // A name that is a token is not known until the deploy.
  return [...releases, ...objects].filter(({ name, namespace }) => name !== null && namespace !== null).map(objectKey);
}

export function ownershipProblem(addon: Inventory, others: readonly Inventory[]): string | undefined {
  const keys = new Set<string>();
  for (const key of keysOf(addon)) {
    if (keys.has(key)) return `has ${key}, which it has already; keep one`;
    keys.add(key);
  }
  for (const other of others) {
    const owner =
      other.stack === addon.stack ? '' : ` of ${other.stack ? `the stack ${other.stack}` : "the cluster's stack"}`;
    if (other.name === addon.name)
      return `has the name of another add-on${owner}, ${other.name}; choose another, or switch that one off`;
    const shared = keysOf(other).find((key) => keys.has(key));
    const howToMove = owner && ', or to move it, deploy it there with removalPolicy RETAIN and then drop it there';
    if (shared) return `has ${shared}, which the add-on ${other.name}${owner} has already; keep one${howToMove}`;
  }
  return undefined;
}

/** `isComplete` says that `others` holds every add-on that it could depend on. */
export function dependencyProblem(
  addon: Dependent,
  others: readonly Dependent[],
  isComplete = true,
): string | undefined {
  const graph = new Map([...others, addon].map(({ name, dependsOn = [] }) => [name, dependsOn]));
  const unknown = isComplete && addon.dependsOn?.find((name) => !graph.has(name));
  if (unknown)
    return `depends on ${unknown}, which is not declared; declare it, or name one of ${[...graph.keys()].join(', ')}`;
  const paths = new Map([[addon.name, [addon.name]]]);
  for (const [name, path] of paths) {
    for (const next of graph.get(name) ?? []) {
      if (next === addon.name)
        return `depends on itself, by ${[...path, next].join(' > ')}; remove one of these dependencies`;
      if (!paths.has(next)) paths.set(next, [...path, next]);
    }
  }
  return undefined;
}
