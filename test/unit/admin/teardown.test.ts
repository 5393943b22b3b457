/** No lane runs here, so the deletion must work without them. */
import { describe, expect, it } from 'vitest';
import { resumeTermination } from '../../../functions/admin/auto-scaling.ts';
import { cleanUp } from '../../../functions/admin/teardown/cleanup.ts';
import { connectUnmanaged } from '../../../functions/admin/teardown/unmanaged-resources.ts';
import { connectAutoScaling } from '../../../shared/clients/aws/auto-scaling.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { hookName, TAGS } from '../../../shared/core/names.ts';
import { Account, LAUNCH_HOOK, TERMINATE_HOOK } from '../cloud/account.ts';
import { awsOf } from './aws.ts';

const hooks = Object.entries({ launch: LAUNCH_HOOK, terminate: TERMINATE_HOOK }).map(([hook, settings]) => ({
  ...settings,
  LifecycleHookName: hookName('demo', 'worker', hook),
  HeartbeatTimeout: 7200,
}));

/** One instance is protected, one is on Standby, one is launching, and somebody has suspended terminations. */
async function aStuckGroup(account) {
  const { autoScaling } = account.cloud;
  const ids = await account.launch(3, {
    LifecycleHookSpecificationList: hooks,
    Tags: [{ Key: TAGS.cluster, Value: 'demo', PropagateAtLaunch: true }],
  });
  for (const instanceId of ids.slice(0, 2)) {
    autoScaling.complete('workers', { hookName: hooks[0].LifecycleHookName, instanceId }, 'CONTINUE');
  }
  await account.clock.advance(SECOND);
  autoScaling.protect('workers', [ids[0]], true);
  autoScaling.enterStandby('workers', [ids[1]], { shrink: true });
  autoScaling.setSuspended('workers', ['Terminate'], true);
  await account.clock.advance(10 * SECOND);
  expect(await account.states()).toEqual(['InService', 'Standby', 'Pending:Wait']);
}

function aBalancer({ cloud: { network, loadBalancing }, vpc, securityGroupId }, name, cluster, more = {}) {
  const Tags = [{ Key: 'elbv2.k8s.aws/cluster', Value: cluster }];
  const port = { Protocol: 'TCP', Port: 80 };
  const group = network.createSecurityGroup({ VpcId: vpc.id, Tags });
  network.addIngress({ GroupId: securityGroupId, SourceSecurityGroupId: group, IpProtocol: '-1' });
  const settings = { Type: 'network', Subnets: vpc.subnetIds, SecurityGroups: [group], Tags, ...more };
  const { arn } = loadBalancing.createLoadBalancer(name, settings);
  const TargetGroupArn = loadBalancing.putTargetGroup(name, { ...port, VpcId: vpc.id, Tags });
  loadBalancing.createListener({
    ...port,
    LoadBalancerArn: arn,
    DefaultActions: [{ Type: 'forward', TargetGroupArn }],
  });
  return [arn, TargetGroupArn, group];
}

const everything = ({ cloud: { network, loadBalancing }, securityGroupId }) => [
  ...loadBalancing.balancers().map(({ arn }) => arn),
  ...loadBalancing.targetGroupArns(),
  ...network.securityGroups.list().flatMap(([id]) => (id === securityGroupId ? [] : id)),
];

async function clear(account, { deadline = 5 * MINUTE, handOverAfter = deadline } = {}) {
  const { clock, vpc, securityGroupId } = account;
  const aws = awsOf(account, account.withRole());
  const site = {
    cluster: 'demo',
    clock,
    autoScaling: connectAutoScaling(aws),
    unmanaged: connectUnmanaged(aws, { cluster: 'demo', vpcId: vpc.id, securityGroupIds: [securityGroupId] }),
    resumeTermination: (group) => resumeTermination(aws, group),
  };
  let hasEnded = false;
  const deadlines = { deadline: clock.now() + deadline, handOverAt: clock.now() + handOverAfter };
  const clearing = cleanUp(site, deadlines).finally(() => {
    hasEnded = true;
  });
  while (!hasEnded) await clock.advance(100);
  return clearing;
}

describe('a deletion', () => {
  it.each([
    ['no fault', []],
    ['throttling and small pages', [{ kind: 'throttle', rate: 0.2 }, { kind: 'small-pages' }]],
    ['lost answers', [{ kind: 'lose-answers', rate: 0.3 }]],
  ])("frees every instance, and removes its own load balancers and nobody else's, with %s", async (_what, faults) => {
    const account = new Account();
    await aStuckGroup(account);
    for (const name of ['shop', 'blog']) aBalancer(account, name, 'demo');
    const others = aBalancer(account, 'other', 'demo-2');
    for (const fault of faults) account.cloud.faults.add(fault);
    account.cloud.autoScaling.emptyGroup('workers');

    expect(await clear(account)).toEqual([]);

    expect(await account.states()).toEqual([]);
    expect(everything(account)).toEqual(others);
  });

  it('touches nothing while CloudFormation has not emptied the groups, hands over, and ends at its deadline', async () => {
    const account = new Account();
    await aStuckGroup(account);
    const own = aBalancer(account, 'shop', 'demo');

    expect(await clear(account, { handOverAfter: 10 * SECOND })).toBeUndefined();
    expect(await clear(account, { deadline: 10 * SECOND })).toEqual([expect.stringContaining('has not emptied')]);

    expect(await account.states()).toEqual(['InService', 'Standby', 'Pending:Wait']);
    expect(everything(account)).toEqual(own);
  });

  it.each([false, true])('terminates a detached node, or names its termination protection: %s', async (isProtected) => {
    const account = new Account();
    const { autoScaling, ec2 } = account.cloud;
    const [id, untagged] = await account.launch(2, {
      Tags: [{ Key: TAGS.cluster, Value: 'demo', PropagateAtLaunch: true }],
    });
    autoScaling.detach('workers', [id, untagged], { shrink: true });
    ec2.removeTags(untagged, [TAGS.cluster]);
    ec2.modify(id, { hasTerminationProtection: isProtected });
    await account.clock.advance(10 * SECOND);
    autoScaling.emptyGroup('workers');

    expect(await clear(account)).toEqual(isProtected ? [`turn off the termination protection of ${id}`] : []);

    expect([id, untagged].map((each) => ec2.instance(each).state === 'running')).toEqual([isProtected, true]);
  });

  it('names a load balancer that is protected, without waiting for it', async () => {
    const account = new Account();
    const LoadBalancerAttributes = [{ Key: 'deletion_protection.enabled', Value: 'true' }];
    const [arn] = aBalancer(account, 'shop', 'demo', { LoadBalancerAttributes });

    expect(await clear(account, { handOverAfter: 0 })).toEqual([`turn off the deletion protection of ${arn}`]);
  });

  it('names a security group that something else still uses', async () => {
    const account = new Account();
    const [, , group] = aBalancer(account, 'shop', 'demo');
    account.cloud.network.createInterface({ subnetId: account.vpc.subnetIds[0], securityGroupIds: [group] });

    expect(await clear(account, { deadline: 10 * SECOND })).toEqual([
      expect.stringContaining(`${group}: DependencyViolation`),
    ]);
  });

  it('does not treat a source that never answers as empty', async () => {
    const account = new Account();
    account.cloud.faults.add({ kind: 'throttle', action: 'DescribeLoadBalancers' });

    expect(await clear(account, { deadline: 10 * SECOND })).toEqual({ unknown: expect.stringContaining('Rate') });
  });
});
