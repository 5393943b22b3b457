import { CfnOutput, Token } from 'aws-cdk-lib';
import type * as elb from 'aws-cdk-lib/aws-elasticloadbalancingv2';
import * as route53 from 'aws-cdk-lib/aws-route53';
import type { Construct } from 'constructs';
import { InvalidSettings } from '../../shared/spec/validation/problems.ts';

interface ApiRecordProps {
  readonly name?: string;
  readonly zone?: route53.IHostedZone;
  readonly loadBalancer: elb.INetworkLoadBalancer;
}

/** An alias, which may also be the zone's own name. `ARecord` would need the zone's name, and its id may be all there is. */
export function addApiRecord(scope: Construct, { name, zone, loadBalancer }: ApiRecordProps): void {
  if (!zone) {
    const description = `Point a CNAME record for ${name} at this`;
    if (name) new CfnOutput(scope, 'ApiNameTarget', { value: loadBalancer.loadBalancerDnsName, description });
    return;
  }
  if (!name) throw new InvalidSettings([{ path: ['apiZone'], message: 'needs apiName, the name of its record' }]);
  const domain = domainOf(zone);
  if (domain && !`.${name}`.endsWith(`.${domain}`)) {
    const message = `is ${name}, which is not in apiZone: use a name that ends in .${domain}, or another zone`;
    throw new InvalidSettings([{ path: ['apiName'], message }]);
  }
  new route53.CfnRecordSet(scope, 'ApiRecord', {
    hostedZoneId: zone.hostedZoneId,
    name: `${name}.`,
    type: 'A',
    aliasTarget: {
      dnsName: loadBalancer.loadBalancerDnsName,
      hostedZoneId: loadBalancer.loadBalancerCanonicalHostedZoneId,
    },
  });
}

/** A zone that was imported by its id throws when it is asked for its name. */
function domainOf(zone: route53.IHostedZone): string | undefined {
  try {
    return Token.isUnresolved(zone.zoneName) ? undefined : zone.zoneName.toLowerCase().replace(/\.$/, '');
  } catch {
    return undefined;
  }
}
