/** With a public endpoint, Auto Scaling drains a control-plane node from a target group before its terminate hook. */
import { expect, it } from 'vitest';
import { replace } from '../../operator.ts';
import { inService } from '../../world/actual-state.ts';
import { addLoadBalancer } from '../../world/aws/service-load-balancer.ts';
import { aCluster, CONTROL_PLANE } from '../support/cluster.ts';

function attachTargetGroup(simulation) {
  const { autoScaling, loadBalancing } = simulation.cloud;
  const targets = addLoadBalancer(simulation, inService(simulation, CONTROL_PLANE), { name: 'public' });
  const group = autoScaling.group(CONTROL_PLANE);
  autoScaling.updateGroup(CONTROL_PLANE, {
    MinSize: group.minSize,
    MaxSize: group.maxSize,
    VPCZoneIdentifier: group.subnetIds,
    LaunchTemplate: group.template,
    LifecycleHookSpecificationList: group.hooks,
    NewInstancesProtectedFromScaleIn: true,
    Tags: group.tags,
    TargetGroupARNs: loadBalancing.targetGroupArns().filter((arn) => arn.includes('/public/')),
  });
  return targets;
}

it.each([
  ['on request', 3, replace],
  ['when it is the only one, and is terminated', 1, (simulation, id) => simulation.terminate(id)],
])('replaces a control-plane node %s, and the public endpoint follows', async (_when, controlPlanes, remove) => {
  const simulation = await aCluster({ controlPlanes });
  const targets = attachTargetGroup(simulation);
  const [old] = inService(simulation, CONTROL_PLANE);

  remove(simulation, old);
  await simulation.until('it is gone', () => simulation.cloud.ec2.instance(old).state === 'terminated');
  await simulation.settle();

  const registered = targets.statuses().map(({ instanceId }) => instanceId);
  expect(registered.sort()).toEqual(inService(simulation, CONTROL_PLANE).sort());
  expect(registered).toHaveLength(controlPlanes);
});
