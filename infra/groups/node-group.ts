import { Annotations } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { CONNECTIONS, withOverrides } from '../../shared/spec/revisions/hashes.ts';
import type { GroupSpec } from '../../shared/spec/spec.ts';
import { Group, type GroupProps } from './group.ts';

interface NodeGroupProps extends GroupProps {
  readonly ownSecurityGroup: ec2.ISecurityGroup;
  readonly hasSharedRole: boolean;
}

/** A group of workers. `KubeadmCluster.addNodeGroup` makes one. */
export class NodeGroup extends Group implements ec2.IConnectable, iam.IGrantable {
  /** Its Nodes have this in the label `muster/group`. */
  readonly nodegroupName: string;
  /** Of its instances: `nodeRole`, or else the cluster's `workerRole`. Pods cannot use it. */
  readonly role: iam.IRole;
  readonly #securityGroup: ec2.ISecurityGroup;
  readonly #hasSharedRole: boolean;
  #connections?: ec2.Connections;

  constructor(scope: Construct, id: string, props: NodeGroupProps) {
    super(scope, id, props);
    this.nodegroupName = props.group.name;
    this.role = props.identity.role;
    this.#securityGroup = props.ownSecurityGroup;
    this.#hasSharedRole = props.hasSharedRole;
  }

  /**
   * Of this group's nodes alone. A rule reaches them without a replacement, except for nodes that were launched before
   * groups had security groups of their own: an app that uses this replaces those.
   */
  get connections(): ec2.Connections {
    this.#connections ??= new ec2.Connections({ securityGroups: [this.#securityGroup] });
    return this.#connections;
  }

  /** That of `role`. Without a `nodeRole`, a grant also reaches every other group that has none. */
  get grantPrincipal(): iam.IPrincipal {
    if (this.#hasSharedRole) {
      Annotations.of(this).addWarningV2(
        'muster:sharedNodeRole',
        `A grant to the group ${this.nodegroupName} reaches every group that has no nodeRole: give it one, or grant to cluster.workerRole`,
      );
    }
    return this.role.grantPrincipal;
  }

  override asSynthesized(group: GroupSpec): GroupSpec {
    return withOverrides(super.asSynthesized(group), this.#connections ? { [CONNECTIONS]: 'used' } : {});
  }
}
