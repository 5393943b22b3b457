/** Which of an app's add-ons depend on which, by `dependsOn` and by `node.addDependency`. */
import { Stack } from 'aws-cdk-lib';
import { type Construct, Dependable, type IConstruct } from 'constructs';
import { dependencyProblem } from '../../shared/store/addon-conflicts.ts';

export interface DeclaredAddon {
  readonly name: string;
  /** By which another add-on of its stack may name it too. */
  readonly id: string;
  readonly owner: Construct;
  readonly resource: Construct;
  readonly cluster: IConstruct;
  readonly dependsOn: readonly string[];
  /** It is in the cluster's own stack. */
  readonly isOwn: boolean;
}

/** Depending on a whole stack or cluster only orders the deploy. */
export function dependenciesOf(addon: DeclaredAddon, all: readonly DeclaredAddon[]): string[] {
  const roots = rootsOf(addon).filter((root) => !Stack.isStack(root) && !addon.cluster.node.scopes.includes(root));
  const inside = all.filter(({ owner }) => owner.node.scopes.some((each) => roots.includes(each)));
  const siblings = all.filter((other) => other !== addon && Stack.of(other.owner) === Stack.of(addon.owner));
  const named = addon.dependsOn.map(
    (name) => (siblings.find((each) => each.name === name) ?? siblings.find(({ id }) => id === name))?.name ?? name,
  );
  return [...new Set([...named, ...inside.map(({ name }) => name)])].sort();
}

/** The provider refuses a dependency that is not declared yet. The cluster's own stack needs no order. */
export function orderResources(addon: DeclaredAddon, all: readonly DeclaredAddon[]): void {
  const names = addon.isOwn ? [] : dependenciesOf(addon, all);
  for (const { name, resource } of all) if (names.includes(name)) addon.resource.node.addDependency(resource);
}

/** An add-on of another stack may depend on one of another app, so there the deploy looks for unknown names. */
export function problemOfDependencies(addon: DeclaredAddon, all: readonly DeclaredAddon[]): string | undefined {
  if (addon.isOwn && rootsOf(addon).some((root) => addon.cluster.node.scopes.includes(root)))
    return 'depends on its cluster, whose creation waits for it; remove that addDependency, which it does not need';
  const nodeOf = (each: DeclaredAddon) => ({ name: each.name, dependsOn: dependenciesOf(each, all) });
  const own = nodeOf(addon);
  if (own.dependsOn.length === 0) return undefined;
  return dependencyProblem(own, all.filter(({ isOwn }) => isOwn || !addon.isOwn).map(nodeOf), addon.isOwn);
}

function rootsOf({ owner }: DeclaredAddon): IConstruct[] {
  const { scopes } = owner.node;
  return scopes
    .flatMap(({ node }) => node.dependencies)
    .flatMap((dependency) => Dependable.of(dependency).dependencyRoots)
    .filter((root) => !scopes.includes(root));
}
