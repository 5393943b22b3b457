import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as elb from 'aws-cdk-lib/aws-elasticloadbalancingv2';
import { Construct } from 'constructs';
import { PORTS } from '../../shared/core/names.ts';
import type { ResolvedSettings } from '../../shared/spec/spec.ts';
import { addApiTargets } from './api-targets.ts';
import { importSubnet } from './vpc.ts';

interface PublicApiProps {
  readonly vpc: ec2.IVpc;
  readonly settings: ResolvedSettings;
  readonly controlPlanes: ec2.SecurityGroup;
}

/** A second load balancer, for people. Nodes never use it, so it can come and go, and Auto Scaling can fill it. */
export class PublicApi extends Construct {
  readonly host: string;
  readonly loadBalancer: elb.INetworkLoadBalancer;
  readonly targetGroupArn: string;
  readonly securityGroup: ec2.ISecurityGroup;

  constructor(scope: Construct, id: string, { vpc, settings, controlPlanes }: PublicApiProps) {
    super(scope, id);
    const { publicCidrs = [], publicSubnetIds } = settings.endpointAccess ?? {};
    const subnets = publicSubnetIds?.map((subnetId) => importSubnet(this, subnetId)) ?? vpc.publicSubnets;

    const port = ec2.Port.tcp(PORTS.api);
    const description = 'Muster: the public API load balancer';
    const group = new ec2.SecurityGroup(this, 'Access', { vpc, description, allowAllOutbound: false });
    for (const range of publicCidrs) group.addIngressRule(ec2.Peer.ipv4(range), port, 'A listed range');
    group.addEgressRule(controlPlanes, port, 'API servers');
    controlPlanes.addIngressRule(group, port, 'The public load balancer');

    const loadBalancer = new elb.NetworkLoadBalancer(this, 'Api', {
      vpc,
      vpcSubnets: { subnets, onePerAz: true },
      internetFacing: true,
      crossZoneEnabled: true,
      securityGroups: [group],
    });
    this.securityGroup = group;
    this.loadBalancer = loadBalancer;
    this.host = loadBalancer.loadBalancerDnsName;
    const targetType = elb.TargetType.INSTANCE;
    this.targetGroupArn = addApiTargets(this, loadBalancer, { vpc, settings, targetType }).targetGroupArn;
  }
}
