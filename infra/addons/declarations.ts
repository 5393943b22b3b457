import {
  type CfnResource,
  CustomResource,
  type CustomResourceProps,
  Lazy,
  RemovalPolicy,
  Stack,
  Token,
} from 'aws-cdk-lib';
import { Construct, Dependable, type IConstruct, type IDependable } from 'constructs';
import { ADDON_RESOURCE } from '../../shared/api/addon-resources.ts';
import { contentHash } from '../../shared/core/documents.ts';
import { REPUBLISH_CONTEXT } from '../../shared/core/names.ts';
import { addonNameOf, MAX_ADDON_NAME } from '../../shared/spec/schema/addons.ts';
import type { ChartSpec } from '../../shared/spec/spec.ts';
import { dependencyProblem } from '../../shared/store/addon-conflicts.ts';
import { type AddonContent, MAX_PLAIN, pack } from '../../shared/store/packed.ts';
import type { AddonOptions } from '../../shared/store/table/addons.ts';
import type { Tokenized } from '../cdk/tokens.ts';
import type { AddonOptions as UsersOptions } from '../props.ts';
import { addAsset } from './asset.ts';
import type { OidcIssuer } from './pod-role.ts';
import { AddonRegistry, secretProblem } from './registry.ts';
import { validName } from './validate.ts';

interface Addon extends UsersOptions {
  /** A function, for content that later calls still change. */
  readonly content: Tokenized<AddonContent> | (() => Tokenized<AddonContent>);
  readonly isFromFiles?: boolean;
  readonly options?: AddonOptions;
}

interface Declared {
  readonly name: string;
  readonly owner: Construct;
  readonly resource: CustomResource;
  readonly named: readonly string[];
  readonly isOwn: boolean;
}

/** The function that serves an add-on's resource, and what must exist before it is asked. */
export interface Service extends Pick<CustomResourceProps, 'serviceToken' | 'serviceTimeout' | 'properties'> {
  readonly after: readonly IDependable[];
}

/** A cluster's add-ons in this app. Each is a custom resource in the stack of its construct, so its values may refer to anything there. */
export abstract class AddonDeclarations extends Construct {
  /** Of a cluster, whether this app makes it or imports it. */
  static of(cluster: IConstruct): AddonDeclarations {
    const found = cluster?.node?.tryFindChild('Addons');
    if (found instanceof AddonDeclarations) return found;
    throw new Error('cluster is not a KubeadmCluster: give one, or KubeadmCluster.fromClusterAttributes');
  }

  abstract readonly oidcIssuer: OidcIssuer;
  /** Holds the add-ons that the cluster's own methods add. */
  readonly scope = new Construct(this, 'Declared');
  protected readonly registry: AddonRegistry;
  readonly #cluster: string;
  readonly #declared: Declared[] = [];

  constructor(scope: Construct, cluster: string, network?: ChartSpec) {
    super(scope, 'Addons');
    this.#cluster = cluster;
    this.registry = new AddonRegistry(network);
  }

  /** The stack that has the cluster, if this app does. */
  protected abstract readonly ownStack?: Stack;
  protected abstract serviceFor(isOwn: boolean): Service;

  /** The id under `scope` for an add-on that a method of the cluster adds. */
  idFor(id: string): string {
    const name = validName(id);
    if (!this.scope.node.tryFindChild(name)) return name;
    throw new Error(
      `the add-on ${name} has the name of another add-on, ${name}; choose another, or switch that one off`,
    );
  }

  /** Unique in the cluster, since it has the stack's name, unless a method added it to the cluster's own stack. */
  nameOf(owner: Construct): string {
    const added = this.#addedAs(owner);
    if (added && this.ownStack) return added.node.id;
    const { scopes } = owner.node;
    const top = scopes.find(Stack.isStack) as Stack;
    const path = (added ? [added] : scopes.slice(scopes.indexOf(top) + 1)).map(({ node }) => node.id);
    const name = addonNameOf([top.stackName, ...path].join('-')).replace(/-$/, '');
    if (name.length <= MAX_ADDON_NAME) return name;
    return `${name.slice(0, MAX_ADDON_NAME - 9).replace(/-$/, '')}-${contentHash(name).slice(0, 8)}`;
  }

  declare(owner: Construct, addon: Addon): void {
    const { content, dependsOn = [], removalPolicy, options } = addon;
    const [name, stack] = [this.nameOf(owner), Stack.of(owner)];
    const isOwn = stack === this.ownStack;
    const current = typeof content === 'function' ? content : () => content;
    const problem =
      this.#environmentProblem(stack) ?? this.registry.admit(name, current().rest, isOwn ? undefined : stack.node.path);
    if (problem) throw new Error(`the add-on ${name} ${problem}`);

    const { after, properties, ...service } = this.serviceFor(isOwn);
    const added = this.#addedAs(owner);
    const resource: CustomResource = new CustomResource(added ?? owner, 'Declaration', {
      ...service,
      resourceType: ADDON_RESOURCE,
      properties: {
        Name: name,
        Terms: JSON.stringify({ ...options, ...(removalPolicy === RemovalPolicy.RETAIN && { isRetained: true }) }),
        ...contentProperties(owner, addon),
        Blanks: Lazy.any({ produce: () => current().blanks }, { omitEmptyArray: true }),
        DependsOn: Lazy.uncachedList({ produce: () => this.#dependenciesOf(declared) }, { omitEmpty: true }),
        ...properties,
        Republish: this.node.tryGetContext(REPUBLISH_CONTEXT),
      },
    });
    // Two resources with one name must not exist, since deleting the old one would drop the add-on.
    if (!(added && isOwn))
      (resource.node.defaultChild as CfnResource).overrideLogicalId(logicalIdOf(this.#cluster, name));
    const declared = { name, owner, resource, named: dependsOn.map(addonNameOf), isOwn };
    resource.node.addDependency(...after);
    this.#order(declared);
    resource.node.addValidation({
      validate: () => {
        const { rest, blanks } = current();
        const found = secretProblem([rest, stack.resolve(blanks)]) ?? this.#dependencyProblem(declared);
        return found ? [`the add-on ${name} ${found}`] : [];
      },
    });
  }

  #addedAs(owner: Construct): IConstruct | undefined {
    return owner.node.scopes.find(({ node }) => node.scope === this.scope);
  }

  #environmentProblem(stack: Stack): string | undefined {
    const keys = ['account', 'region'] as const;
    const [ours, theirs] = [Stack.of(this), stack];
    const key = keys.find((each) => !Token.isUnresolved(ours[each] + theirs[each]) && ours[each] !== theirs[each]);
    return key && `is in the ${key} ${theirs[key]}, and its cluster in ${ours[key]}; declare it in a stack there`;
  }

  /** The provider refuses a dependency that is not declared yet. */
  #order(added: Declared): void {
    const link = (dependent: Declared, dependency: Declared): void => {
      if (!dependent.isOwn && dependent.named.includes(dependency.name))
        dependent.resource.node.addDependency(dependency.resource);
    };
    for (const earlier of this.#declared) {
      link(added, earlier);
      link(earlier, added);
    }
    this.#declared.push(added);
  }

  /** Those that it names, and those inside what it or its scopes have by `node.addDependency`, but for a whole cluster. */
  #dependenciesOf({ owner, named }: Declared): string[] {
    const roots = owner.node.scopes
      .flatMap(({ node }) => node.dependencies)
      .flatMap((dependency) => Dependable.of(dependency).dependencyRoots)
      .filter((root) => !this.node.scopes.includes(root) && !owner.node.scopes.includes(root));
    const inside = this.#declared.filter((other) => other.owner.node.scopes.some((each) => roots.includes(each)));
    return [...new Set([...named, ...inside.map(({ name }) => name)])].sort();
  }

  /** An add-on of another stack may depend on one of another app, so there the deploy looks for unknown names. */
  #dependencyProblem(addon: Declared): string | undefined {
    if (this.#dependenciesOf(addon).length === 0) return undefined;
    const nodeOf = (each: Declared) => ({ name: each.name, dependsOn: this.#dependenciesOf(each) });
    const known = this.#declared.filter(({ isOwn }) => isOwn || !addon.isOwn);
    return dependencyProblem(nodeOf(addon), known.map(nodeOf), addon.isOwn);
  }
}

/** Small content stays in the template, where `cdk diff` shows it. */
function contentProperties(owner: Construct, { content, isFromFiles }: Addon): object {
  if (typeof content === 'function') return { Content: Lazy.string({ produce: () => pack(content().rest) }) };
  const json = JSON.stringify(content.rest);
  return isFromFiles || json.length > MAX_PLAIN ? { Asset: addAsset(owner, json) } : { Content: pack(content.rest) };
}

function logicalIdOf(cluster: string, name: string): string {
  return `Addon${name.replace(/(?:^|-)(.)/g, (_, first: string) => first.toUpperCase())}${contentHash([cluster, name]).slice(0, 8)}`;
}
