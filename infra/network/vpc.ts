import { Annotations, Fn, Stack, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type { Construct } from 'constructs';
import { type VpcLayout, vpcLayoutOf } from '../../shared/spec/vpc-layout.ts';
import { acknowledge } from '../cdk/nag.ts';

interface NewVpcOptions extends Partial<VpcLayout> {
  readonly natGateways?: number;
}

/** A VPC that Muster makes. */
export class NewVpc extends ec2.Vpc {
  readonly layout: VpcLayout;

  constructor(scope: Construct, id: string, layout: VpcLayout, props: ec2.VpcProps) {
    super(scope, id, props);
    this.layout = layout;
  }
}

export function newVpc(scope: Construct, id: string, options: NewVpcOptions = {}): ec2.Vpc {
  const layout = vpcLayoutOf(options);
  const { cidr, zones } = layout;
  // Without a known account and region CDK would settle for two zones, and one zone's loss could cost the quorum.
  const stack = Stack.of(scope);
  const isAgnostic = Token.isUnresolved(stack.account) || Token.isUnresolved(stack.region);
  const isCount = typeof zones === 'number';
  const availabilityZones = isCount ? Array.from({ length: zones }, (_, at) => Fn.select(at, Fn.getAzs())) : [...zones];
  const vpc = new NewVpc(scope, id, layout, {
    ipAddresses: ec2.IpAddresses.cidr(cidr),
    ...(isCount && !isAgnostic ? { maxAzs: zones } : { availabilityZones }),
    natGateways: options.natGateways,
    // Snapshots would otherwise go through NAT, which is charged by volume.
    gatewayEndpoints: { S3: { service: ec2.GatewayVpcEndpointAwsService.S3 } },
    restrictDefaultSecurityGroup: false,
    subnetConfiguration: [
      { name: 'Public', subnetType: ec2.SubnetType.PUBLIC, mapPublicIpOnLaunch: false },
      { name: 'Private', subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS },
    ],
  });
  acknowledge(vpc, { VPC7: 'Flow logs are charged by volume, so they are left to the owner: call vpc.addFlowLog().' });
  return vpc;
}

/** Its id stands in for its zone, which CDK only uses to tell subnets apart. */
export function importSubnet(scope: Construct, subnetId: string): ec2.ISubnet {
  const subnet = ec2.Subnet.fromSubnetAttributes(scope, subnetId, { subnetId, availabilityZone: subnetId });
  Annotations.of(subnet).acknowledgeWarning('@aws-cdk/aws-ec2:noSubnetRouteTableId', 'Muster adds no route');
  return subnet;
}
