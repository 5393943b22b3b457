import {
  Aspects,
  type CfnResource,
  CustomResource,
  type CustomResourceProps,
  Lazy,
  RemovalPolicy,
  Stack,
  Stage,
  Token,
} from 'aws-cdk-lib';
import { Construct, type IConstruct, type IDependable } from 'constructs';
import { ADDON_RESOURCE } from '../../shared/api/addon-resources.ts';
import { contentHash } from '../../shared/core/documents.ts';
import { REPUBLISH_CONTEXT } from '../../shared/core/names.ts';
import { addonNameOf, MAX_ADDON_NAME } from '../../shared/spec/schema/addons.ts';
import type { ChartSpec } from '../../shared/spec/spec.ts';
import { type AddonContent, MAX_PLAIN, pack } from '../../shared/store/packed.ts';
import type { AddonOptions } from '../../shared/store/table/addons.ts';
import type { Tokenized } from '../cdk/tokens.ts';
import type { ClusterReference, AddonOptions as UsersOptions } from '../props.ts';
import { addAsset } from './asset.ts';
import { type DeclaredAddon, dependenciesOf, orderResources, problemOfDependencies } from './dependencies.ts';
import type { OidcIssuer } from './pod-role.ts';
import { AddonRegistry, secretProblem } from './registry.ts';
import { validName } from './validate.ts';

interface Addon extends UsersOptions {
  /** A function, for content that later calls still change. */
  readonly content: Tokenized<AddonContent> | (() => Tokenized<AddonContent>);
  readonly isFromFiles?: boolean;
  readonly options?: AddonOptions;
}

interface Known {
  readonly registry: AddonRegistry;
  readonly declared: DeclaredAddon[];
}

/** By stage and cluster, since several stacks or constructs may each import the same one. */
const KNOWN = new WeakMap<IConstruct, Map<string, Known>>();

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
  protected readonly known: Known;
  readonly #cluster: ClusterReference;

  /** `own` is absent for a cluster that is imported. */
  constructor(cluster: ClusterReference & Construct, own?: { readonly network?: ChartSpec }) {
    super(cluster, 'Addons');
    this.#cluster = cluster;
    const stage = Stage.of(this) ?? this.node.root;
    const clusters = KNOWN.get(stage) ?? new Map<string, Known>();
    const key = `${Stack.of(this).environment} ${cluster.clusterName}`;
    this.known = (!own && clusters.get(key)) || { registry: new AddonRegistry(own?.network), declared: [] };
    KNOWN.set(stage, clusters.set(key, this.known));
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
    const { registry, declared: all } = this.known;
    const isOwn = stack === this.ownStack;
    const current = typeof content === 'function' ? content : () => content;
    const problem =
      this.#environmentProblem(stack) ?? registry.admit(name, current().rest, isOwn ? undefined : stack.node.path);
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
        DependsOn: Lazy.uncachedList({ produce: () => dependenciesOf(declared, all) }, { omitEmpty: true }),
        ...properties,
        Republish: this.node.tryGetContext(REPUBLISH_CONTEXT),
      },
    });
    // Two resources with one name must not exist, since deleting the old one would drop the add-on.
    if (!(added && isOwn))
      (resource.node.defaultChild as CfnResource).overrideLogicalId(logicalIdOf(this.#cluster.clusterName, name));
    const id = addonNameOf((added ?? owner).node.id);
    const declared = {
      name,
      id,
      owner,
      resource,
      cluster: this.#cluster,
      dependsOn: dependsOn.map(addonNameOf),
      isOwn,
    };
    all.push(declared);
    resource.node.addDependency(...after);
    Aspects.of(resource).add({ visit: (node) => node === resource && orderResources(declared, all) });
    resource.node.addValidation({
      validate: () => {
        const { rest, blanks } = current();
        const written = addon.isFromFiles && 'objects' in rest ? [] : rest;
        const found = secretProblem([written, stack.resolve(blanks)]) ?? problemOfDependencies(declared, all);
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
