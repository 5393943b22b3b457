/** A load balancer that is not Muster's, such as a controller makes for a Service. */
import type { TargetGroup } from '../../../../lab/cloud/load-balancing/target-group.ts';
import { SECOND } from '../../../../shared/core/clock.ts';
import { deployGroup } from '../../user-edits.ts';
import { inService } from '../actual-state.ts';
import type { World } from '../world.ts';

interface Options {
  readonly name?: string;
  readonly tags?: Readonly<Record<string, string>>;
  readonly deregistrationDelay?: number;
}

const NODE_PORT = 30_080;

export function addLoadBalancer(
  { cloud: { ec2, loadBalancing } }: World,
  instanceIds: readonly string[],
  { name = 'shop', tags = {}, deregistrationDelay = 30 * SECOND }: Options = {},
): TargetGroup & { readonly arn: string } {
  const first = ec2.instance(instanceIds[0] ?? '');
  if (!first) throw new Error('there is no instance to balance over');
  const TargetGroupArn = loadBalancing.putTargetGroup(name, {
    TargetType: 'instance',
    Protocol: 'TCP',
    Port: NODE_PORT,
    VpcId: first.vpcId,
    TargetGroupAttributes: [{ Key: 'deregistration_delay.timeout_seconds', Value: deregistrationDelay / SECOND }],
    Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })),
  });
  const { arn } = loadBalancing.createLoadBalancer(name, { Type: 'network', Subnets: [first.subnetId] });
  const DefaultActions = [{ Type: 'forward', TargetGroupArn }];
  loadBalancing.createListener({ LoadBalancerArn: arn, Protocol: 'TCP', Port: 80, DefaultActions });
  const group = loadBalancing.targetGroup(TargetGroupArn);
  for (const id of instanceIds) group.register(group.endpointOf(id));
  return Object.assign(group, { arn: TargetGroupArn });
}

/** Deploys a new target group as the workers' `targetGroups`, and returns its ARN. */
export function joinTargetGroup(world: World, name = 'ingress'): string {
  const { arn } = addLoadBalancer(world, inService(world, 'general').slice(0, 1), { name });
  deployGroup(world, { targetGroups: [arn] });
  return arn;
}
