import { Duration } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as elb from 'aws-cdk-lib/aws-elasticloadbalancingv2';
import type { Construct } from 'constructs';
import { PORTS } from '../../shared/core/names.ts';
import type { ResolvedSettings } from '../../shared/spec/spec.ts';
import { acknowledge } from '../cdk/nag.ts';

interface ApiTargetsProps {
  readonly vpc: ec2.IVpc;
  readonly settings: ResolvedSettings;
  readonly targetType: elb.TargetType;
}

/** A listener that passes TLS through to the API servers that are ready. */
export function addApiTargets(
  scope: Construct,
  loadBalancer: elb.NetworkLoadBalancer,
  { vpc, settings, targetType }: ApiTargetsProps,
): elb.NetworkTargetGroup {
  const targetGroup = new elb.NetworkTargetGroup(scope, 'ApiServers', {
    vpc,
    port: PORTS.api,
    targetType,
    // With the client's address kept, a control-plane node could not reach itself through the load balancer.
    preserveClientIp: false,
    deregistrationDelay: Duration.millis(settings.timers.apiDrain),
    connectionTermination: true,
    healthCheck: {
      protocol: elb.Protocol.HTTPS,
      path: '/readyz',
      interval: Duration.seconds(5),
      timeout: Duration.seconds(4),
      healthyThresholdCount: 2,
      unhealthyThresholdCount: 2,
    },
  });
  new elb.CfnListener(scope, 'Listener', {
    loadBalancerArn: loadBalancer.loadBalancerArn,
    port: PORTS.api,
    protocol: 'TCP',
    defaultActions: [{ type: 'forward', targetGroupArn: targetGroup.targetGroupArn }],
  });
  acknowledge(loadBalancer, { ELB2: 'A Network Load Balancer logs TLS listeners only, and this one is TCP.' });
  return targetGroup;
}
