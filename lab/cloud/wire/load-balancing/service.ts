import { z } from 'zod';
import { invalid } from '../../errors.ts';
import type { LoadBalancing } from '../../load-balancing/load-balancing.ts';
import { port } from '../../load-balancing/settings.ts';
import type { Endpoint, TargetGroup } from '../../load-balancing/target-group.ts';
import { type Operation, operation, type Service } from '../call.ts';
import { listOf, queryProtocol } from '../query.ts';
import { loadBalancerCalls } from './load-balancers.ts';
import { loadBalancingReads } from './reads.ts';

const target = z.strictObject({ Id: z.string(), Port: port.optional() });
const targets = z.strictObject({ TargetGroupArn: z.string(), Targets: listOf(target) });

const TO_REGISTER = ['Instances', 'InternetGateways', 'Subnets', 'Vpcs'].map((what) => `ec2:Describe${what}`);

export function loadBalancingService(loadBalancing: LoadBalancing): Service {
  function onEach(change: (group: TargetGroup, endpoint: Endpoint) => void, needs: string[] = []): Operation {
    return operation(
      targets,
      ({ TargetGroupArn, Targets }) => {
        const group = loadBalancing.targetGroup(TargetGroupArn);
        if (Targets.length === 0) throw invalid('At least one target must be specified');
        for (const endpoint of Targets.map(({ Id, Port }) => group.endpointOf(Id, Port))) change(group, endpoint);
        return {};
      },
      ({ TargetGroupArn: arn }) => [
        { arn, tags: loadBalancing.findTargetGroup(arn)?.settings.Tags },
        ...needs.map((action) => ({ arn: '*', action })),
      ],
    );
  }

  return {
    protocol: queryProtocol,
    operations: {
      ...loadBalancingReads(loadBalancing),
      ...loadBalancerCalls(loadBalancing),
      RegisterTargets: onEach((group, endpoint) => group.register(endpoint), TO_REGISTER),
      DeregisterTargets: onEach((group, endpoint) => group.deregister(endpoint)),
      DescribeTargetHealth: operation(targets, ({ TargetGroupArn, Targets }) => {
        const group = loadBalancing.targetGroup(TargetGroupArn);
        const asked = Targets.map(({ Id, Port }) => group.statusOf(group.endpointOf(Id, Port)));
        const statuses = Targets.length > 0 ? asked : group.statuses();
        const { HealthCheckPort } = group.settings;
        return {
          TargetHealthDescriptions: statuses.map((status) => ({
            Target: { Id: status.instanceId ?? status.address, Port: status.port },
            HealthCheckPort: HealthCheckPort === 'traffic-port' ? status.port : HealthCheckPort,
            TargetHealth: { State: status.state, Reason: status.reason },
          })),
        };
      }),
    },
  };
}
