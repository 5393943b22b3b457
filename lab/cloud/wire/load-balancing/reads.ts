import { z } from 'zod';
import { invalid, orThrow } from '../../errors.ts';
import type { LoadBalancing } from '../../load-balancing/load-balancing.ts';
import { between } from '../../properties.ts';
import { type Operation, operation } from '../call.ts';
import { listOf } from '../query.ts';

const describeGroups = z.strictObject({
  TargetGroupArns: listOf(z.string()),
  Names: listOf(z.string()),
  Marker: z.string().optional(),
  PageSize: between(1, 400).default(400),
});
const describeTags = z.strictObject({ ResourceArns: z.array(z.string()).max(20) });

export function loadBalancingReads(loadBalancing: LoadBalancing): Record<string, Operation> {
  function arnOf(name: string): string {
    const named = loadBalancing.targetGroupArns().find((arn) => nameOf(arn) === name);
    return orThrow(named, 'TargetGroupNotFound', 'One or more target groups not found');
  }

  function groupShape(TargetGroupArn: string): object {
    const {
      Tags: _tags,
      TargetGroupAttributes: _attributes,
      ...settings
    } = loadBalancing.targetGroup(TargetGroupArn).settings;
    const listeners = loadBalancing.listeners().filter(({ targetGroupArn }) => targetGroupArn === TargetGroupArn);
    const LoadBalancerArns = [...new Set(listeners.map(({ loadBalancerArn }) => loadBalancerArn))];
    return { ...settings, TargetGroupArn, TargetGroupName: nameOf(TargetGroupArn), LoadBalancerArns };
  }

  return {
    DescribeTargetGroups: operation(describeGroups, ({ TargetGroupArns, Names, Marker, PageSize }, call) => {
      if (TargetGroupArns.length > 0 && Names.length > 0) throw invalid('Give target group names or ARNs, not both');
      const asked = [...new Set([...TargetGroupArns, ...Names.map(arnOf)])];
      const all = asked.length > 0 ? asked : loadBalancing.targetGroupArns();
      const page = call.page(all, { token: Marker, limit: PageSize, key: (arn) => arn });
      return { TargetGroups: page.items.map(groupShape), NextMarker: page.token };
    }),

    DescribeTags: operation(describeTags, ({ ResourceArns }) => ({
      TagDescriptions: ResourceArns.map((ResourceArn) => {
        const balancer = loadBalancing.balancers().find(({ arn }) => arn === ResourceArn);
        const Tags = balancer?.tags ?? loadBalancing.targetGroup(ResourceArn).settings.Tags;
        return { ResourceArn, Tags: Object.entries(Tags).map(([Key, Value]) => ({ Key, Value })) };
      }),
    })),
  };
}

function nameOf(targetGroupArn: string): string | undefined {
  return targetGroupArn.split('/')[1];
}
