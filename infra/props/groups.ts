import type { Duration } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as elb from 'aws-cdk-lib/aws-elasticloadbalancingv2';

export interface ImageOptions {
  /**
   * The build of Ubuntu 24.04, like `20260714`. Changing it replaces the nodes, and `imageId` overrides it.
   * @default the cluster's; for the cluster, the one that was current at its creation
   */
  readonly ubuntuSerial?: string;
}

export interface RolloutOptions extends ImageOptions {
  /** The root device of `imageId`. @default /dev/sda1 */
  readonly rootDevice?: string;
  /** Older nodes are replaced. At least 30 minutes. @default no limit */
  readonly maxNodeAge?: Duration;
}

export interface PlacementOptions {
  /** They need a way out. @default the cluster's `vpcSubnets` */
  readonly subnets?: ec2.SubnetSelection;
  /** Of target type `instance`. Muster registers the group's nodes with them. @default none */
  readonly targetGroups?: readonly Pick<elb.ITargetGroup, 'targetGroupArn'>[];
  /** What a node offers beyond its instance type, for scaling from zero: `{ 'nvidia.com/gpu': '1' }`. @default none */
  readonly resources?: Readonly<Record<string, string>>;
}
