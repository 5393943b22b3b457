/** The groups of the real template, as Auto Scaling would describe them, before and after a change by hand. */
import { Aspects } from 'aws-cdk-lib';
import { CfnAutoScalingGroup } from 'aws-cdk-lib/aws-autoscaling';
import { expect, it } from 'vitest';
import { renderDiff } from '../../cli/commands/diff.ts';
import { diffOf } from '../../functions/viewer/diff.ts';
import { statusOf } from '../../functions/viewer/status/status.ts';
import { connectAutoScaling } from '../../shared/clients/aws/auto-scaling.ts';
import { aView } from '../unit/viewer/a-view.ts';
import { inspect, stackOf } from './stack.ts';

const TYPES = ['m7i.large', 'c7i.large'];
const stack = stackOf({
  nodeGroups: {
    general: {},
    spot: { capacityType: 'spot', instanceTypes: TYPES },
    based: { capacityType: 'spot', onDemandBase: 1 },
    own: {},
  },
});
Aspects.of(stack).add({
  visit(node) {
    if (!(node instanceof CfnAutoScalingGroup) || !node.node.path.includes('/own/')) return;
    node.maxInstanceLifetime = 86400;
    node.addPropertyOverride('MaxSize', '99');
  },
});
const { ofType, settings } = inspect(stack);

function deployed(value) {
  if (typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map(deployed);
  if (value.Ref) return value.Ref.includes('LaunchTemplate') ? 'lt-1' : `subnet-${value.Ref.slice(-8)}`;
  if (value['Fn::GetAtt']) return '3';
  if (value['Fn::Join']) return deployed(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, deployed(inner)]));
}

async function viewAfter(name, change) {
  const AutoScalingGroups = ofType('AutoScalingGroup').map(({ Properties }) => {
    const group = deployed(Properties);
    const { Value: own } = group.Tags.find(({ Key }) => Key === 'muster/group');
    const [MinSize, MaxSize, VPCZoneIdentifier] = [+group.MinSize, +group.MaxSize, group.VPCZoneIdentifier.join()];
    return { ...group, AutoScalingGroupName: own, MinSize, MaxSize, VPCZoneIdentifier, ...(own === name && change) };
  });
  const aws = { withTimeout: (call) => call(), client: () => ({ send: async () => ({ AutoScalingGroups }) }) };
  const groups = await connectAutoScaling(aws).groups('demo');
  const view = aView(settings());
  const merged = view.groups.map((group) => {
    const { awsName, minSize, maxSize, subnetIds, configuration } = groups.find((each) => each.name === group.name);
    return { ...group, awsName, minSize, maxSize, subnetIds, configuration };
  });
  return { ...view, groups: merged };
}

const driftIn = (view) => statusOf(view).problems.filter((problem) => problem.includes('its stack says'));
const mixed = (types, InstancesDistribution) => ({
  LaunchTemplate: undefined,
  MixedInstancesPolicy: {
    LaunchTemplate: {
      LaunchTemplateSpecification: { LaunchTemplateId: 'lt-1', Version: '3' },
      Overrides: types.map((InstanceType) => ({ InstanceType })),
    },
    InstancesDistribution,
  },
});
const TEMPLATE = '--launch-template LaunchTemplateId=lt-1,Version=3"';

it('a group as its stack made it has not drifted, whatever its app overrides', async () => {
  expect(driftIn(await viewAfter())).toEqual([]);
});

it.each([
  ['general', { LaunchTemplate: { LaunchTemplateId: 'lt-1', Version: '$Latest' } }, 'lt-1 version $Latest', TEMPLATE],
  ['general', { LaunchTemplate: { LaunchTemplateId: 'lt-2', Version: '3' } }, 'lt-2 version 3', TEMPLATE],
  ['general', mixed(['t3.small']), 'the instance types t3.small', TEMPLATE],
  ['spot', mixed(TYPES), 'share of 100%, and its stack says 0%', '{InstanceType=c7i.large}]},InstancesDistribution={'],
  ['general', { VPCZoneIdentifier: 'subnet-other' }, 'the subnets subnet-other', '--vpc-zone-identifier subnet-'],
  ['general', { NewInstancesProtectedFromScaleIn: true }, 'instances on', '--no-new-instances-protected-from-scale-in'],
  ['control-plane', { NewInstancesProtectedFromScaleIn: false }, 'instances off', ' --new-instances-protected'],
  ['general', { MaxInstanceLifetime: 86400 }, 'lifetime of 86400s', '--max-instance-lifetime 0'],
  ['spot', { CapacityRebalance: true }, 'Capacity Rebalancing on', '--no-capacity-rebalance'],
  ['own', { HealthCheckType: 'ELB' }, 'health check type ELB', 'own --health-check-type EC2"'],
])('%s with %j is in the status, with the remedy', async (name, change, finding, remedy) => {
  const [line, ...others] = driftIn(await viewAfter(name, change));
  expect([line, line, others]).toEqual([expect.stringContaining(finding), expect.stringContaining(remedy), []]);
});

it('muster diff gives one command for all that a deploy would leave', async () => {
  const view = await viewAfter('general', { MaxSize: 77, HealthCheckType: 'ELB' });
  expect(renderDiff(diffOf(view, view.spec))).toMatch(/Changed by hand.*--max-size \d+ --health-check-type EC2"/s);
});
