/** The calls by which a controller in a cluster makes a Service's load balancer, and by which it is removed. */
import { z } from 'zod';
import { AwsError, orThrow } from '../../errors.ts';
import type { LoadBalancer, LoadBalancing } from '../../load-balancing/load-balancing.ts';
import { between } from '../../properties.ts';
import { type Operation, operation } from '../call.ts';

const describe = z.strictObject({ Marker: z.string().optional(), PageSize: between(1, 400).default(400) });
const named = z.looseObject({ Name: z.string() });
const balancer = z.strictObject({ LoadBalancerArn: z.string() });
const attributes = balancer.extend({ Attributes: z.array(z.strictObject({ Key: z.string(), Value: z.string() })) });
const group = z.strictObject({ TargetGroupArn: z.string() });

export function loadBalancerCalls(loadBalancing: LoadBalancing): Record<string, Operation> {
  const find = (wanted: string) => loadBalancing.balancers().find(({ arn }) => arn === wanted);
  return {
    CreateLoadBalancer: operation(named, (input) => ({
      LoadBalancers: [shapeOf(loadBalancing.createLoadBalancer(input.Name, input))],
    })),
    CreateTargetGroup: operation(named, (input) => ({
      TargetGroups: [{ TargetGroupArn: loadBalancing.putTargetGroup(input.Name, input) }],
    })),
    CreateListener: operation(z.looseObject({}), (input) => ({
      Listeners: [{ ListenerArn: loadBalancing.createListener(input) }],
    })),
    ModifyLoadBalancerAttributes: operation(attributes, ({ LoadBalancerArn, Attributes }) => {
      const changed = orThrow(find(LoadBalancerArn), 'LoadBalancerNotFound', 'One or more load balancers not found');
      for (const { Key, Value } of Attributes) Object.assign(changed.attributes, { [Key]: Value });
      return { Attributes };
    }),
    DescribeLoadBalancers: operation(describe, ({ Marker, PageSize }, call) => {
      const page = call.page(loadBalancing.balancers(), { token: Marker, limit: PageSize, key: ({ arn }) => arn });
      return { LoadBalancers: page.items.map(shapeOf), NextMarker: page.token };
    }),
    DeleteLoadBalancer: operation(
      balancer,
      ({ LoadBalancerArn }) => {
        if (find(LoadBalancerArn)?.attributes['deletion_protection.enabled'] === 'true') {
          throw new AwsError('OperationNotPermitted', `Load balancer '${LoadBalancerArn}' has deletion protection`);
        }
        return void loadBalancing.remove(LoadBalancerArn);
      },
      ({ LoadBalancerArn: arn }) => [{ arn, tags: find(arn)?.tags }],
    ),
    DeleteTargetGroup: operation(
      group,
      ({ TargetGroupArn }) => void loadBalancing.remove(TargetGroupArn),
      ({ TargetGroupArn: arn }) => [{ arn, tags: loadBalancing.findTargetGroup(arn)?.settings.Tags }],
    ),
  };
}

function shapeOf({ arn, dnsName, vpcId }: LoadBalancer): object {
  return { LoadBalancerArn: arn, LoadBalancerName: arn.split('/')[2], DNSName: dnsName, VpcId: vpcId, Type: 'network' };
}
