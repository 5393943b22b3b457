import type * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, type IDependable } from 'constructs';
import { CONTROL_PLANE_GROUP, type Role } from '../../shared/core/names.ts';
import type { ResolvedSettings } from '../../shared/spec/spec.ts';
import type { MusterFunction } from '../lambda/function.ts';
import type { Lanes } from '../lanes/lanes.ts';
import type { Network } from '../network/network.ts';
import type { NodeGroupOptions } from '../props.ts';
import { Group, NodeIdentity } from './group.ts';
import { Images } from './images.ts';
import { type Placement, placementOf, withPlainPlacement } from './placement.ts';
import { TargetGroups } from './target-groups.ts';

interface GroupsProps {
  readonly cluster: string;
  readonly network: Network;
  readonly admin: MusterFunction;
  readonly lanes: Lanes;
  readonly spec: IDependable;
  /** What must be in place before the first instance, and stay until the last is gone. */
  readonly controller: readonly IDependable[];
}

/** A cluster's Auto Scaling groups, and what they share. That is made in the cluster's scope, as its logical ids require. */
export class Groups extends Construct {
  readonly #network: Network;
  readonly #identities: Readonly<Record<Role, NodeIdentity>>;
  readonly #images: Images;
  readonly #targetGroups: TargetGroups;
  readonly #targetGroupArns = new Map<string, readonly string[]>();

  constructor(scope: Construct, id: string, { cluster, network, admin, lanes, spec, controller }: GroupsProps) {
    super(scope, id);
    this.#network = network;
    this.#identities = {
      'control-plane': new NodeIdentity(scope, 'ControlPlaneNodes', controller),
      worker: new NodeIdentity(scope, 'WorkerNodes', controller),
    };
    this.#images = new Images(scope, 'Images', admin.function);
    this.#images.node.addDependency(spec);
    const { reconcile, leave } = lanes.roles;
    this.#targetGroups = new TargetGroups(scope, 'TargetGroups', { cluster, admin, reconcile, leave });
  }

  roleOf(role: Role): iam.IRole {
    return this.#identities[role].role;
  }

  /** The options without constructs, as the settings' schema takes them. */
  toSettings(options: NodeGroupOptions): object {
    return withPlainPlacement(this.#network, options);
  }

  addControlPlane(settings: ResolvedSettings): void {
    const { publicApi } = this.#network;
    this.#add(CONTROL_PLANE_GROUP, settings, { targetGroupArns: publicApi && [publicApi.targetGroupArn] });
  }

  addWorkers(name: string, settings: ResolvedSettings, options: NodeGroupOptions): void {
    const { subnets, targetGroupArns = [] } = placementOf(this.#network, options);
    this.#add(name, settings, { subnets });
    if (targetGroupArns.length > 0) this.#targetGroupArns.set(name, targetGroupArns);
    for (const arn of targetGroupArns)
      this.node.tryFindChild(name)?.node.addDependency(this.#targetGroups.add(name, arn));
  }

  /** The settings, with what is known of each group only at synthesis. */
  asSynthesized(settings: ResolvedSettings): ResolvedSettings {
    const groups = settings.groups.map((group) => {
      const construct = this.node.tryFindChild(group.name);
      const targetGroups = this.#targetGroupArns.get(group.name);
      return { ...(construct instanceof Group ? construct.asSynthesized(group) : group), targetGroups };
    });
    return { ...settings, groups };
  }

  #add(name: string, settings: ResolvedSettings, placement: Placement): void {
    for (const group of settings.groups.filter((each) => each.name === name)) {
      const identity = this.#identities[group.role];
      const parts = { network: this.#network, identity, imageId: this.#images.idFor(group), ...placement };
      new Group(this, name, { settings, group, ...parts });
    }
  }
}
