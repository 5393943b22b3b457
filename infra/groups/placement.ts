/** A group's subnets and target groups, which may be references, and so cannot pass through the settings as they are. */
import { Token } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import { contentHash } from '../../shared/core/documents.ts';
import type { Network } from '../network/network.ts';
import type { PlacementOptions } from '../props.ts';

type Placed = Pick<PlacementOptions, 'subnets' | 'targetGroups'>;

export interface Placement {
  readonly subnets?: ec2.SelectedSubnets;
  readonly targetGroupArns?: readonly string[];
}

export function placementOf(network: Network, { subnets, targetGroups }: Placed): Placement {
  const selected = subnets && network.vpc.selectSubnets(subnets);
  return { subnets: selected, targetGroupArns: targetGroups?.map((each) => each.targetGroupArn) };
}

/** The options with their subnets named in a way that is the same at every synthesis. */
export function withPlainPlacement(network: Network, options: Placed): object {
  function nameOf(subnet: ec2.ISubnet): string | number {
    const { subnetId, node } = subnet;
    const position = network.subnets.subnets.indexOf(subnet) + 1;
    return position || (Token.isUnresolved(subnetId) ? `subnet-${contentHash(node.path).slice(0, 8)}` : subnetId);
  }
  const { subnets: selected } = placementOf(network, options);
  // Until CDK has looked a VPC up, a selection may be empty. Refusing that would keep the lookup from ever being made.
  const subnets = selected?.isPendingLookup ? undefined : selected?.subnets.map(nameOf);
  return { ...options, subnets, targetGroups: undefined };
}
