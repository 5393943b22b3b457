import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { Account } from './account.ts';

async function twoTargets() {
  const account = new Account();
  const { loadBalancing, network, ec2 } = account.cloud;
  await account.launch(2);
  const [one = '', other = ''] = ec2.instances().map(({ address }) => address);
  const balancer = loadBalancing.createLoadBalancer('api', { Type: 'network', Subnets: account.vpc.subnetIds });
  const TargetGroupArn = loadBalancing.putTargetGroup('api', {
    TargetType: 'ip',
    Protocol: 'TCP',
    Port: '6443',
    VpcId: account.vpc.id,
    HealthCheckIntervalSeconds: 10,
    HealthyThresholdCount: 3,
    TargetGroupAttributes: [{ Key: 'deregistration_delay.timeout_seconds', Value: '30' }],
  });
  const DefaultActions = [{ Type: 'forward', TargetGroupArn }];
  const listener = loadBalancing.createListener({
    LoadBalancerArn: balancer.arn,
    Port: 443,
    Protocol: 'TCP',
    DefaultActions,
  });
  const ruleId = network.addIngress({ GroupId: account.securityGroupId, IpProtocol: '-1', CidrIp: '10.0.0.0/16' });
  await account.aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: one }, { Id: other }] });
  async function statesAfter(duration: number) {
    await account.clock.advance(duration);
    const { TargetHealthDescriptions } = await account.aws.elb.describeTargetHealth({ TargetGroupArn });
    return TargetHealthDescriptions?.map(({ TargetHealth }) => TargetHealth?.State);
  }
  const picks = () => [0, 1].map(() => loadBalancing.pickTarget(listener)?.address).sort();
  return { account, one, other, TargetGroupArn, ruleId, statesAfter, picks };
}

describe('a target', () => {
  it('gets no traffic while it registers, and is healthy on its first passing check', async () => {
    const { account, one, statesAfter, picks } = await twoTargets();
    account.hardware.answering.add(one);
    expect(await statesAfter(SECOND)).toEqual(['initial', 'initial']);
    expect(picks()).toEqual([undefined, undefined]);
    expect(await statesAfter(SECOND)).toEqual(['healthy', 'initial']);
    expect(picks()).toEqual([one, one]);
  });

  it('falls and recovers at the thresholds', async () => {
    const { account, one, statesAfter } = await twoTargets();
    account.hardware.answering.add(one);
    await statesAfter(2 * SECOND);
    account.hardware.answering.clear();
    expect(await statesAfter(10 * SECOND)).toEqual(['healthy', 'unhealthy']);
    expect(await statesAfter(10 * SECOND)).toEqual(['unhealthy', 'unhealthy']);
    account.hardware.answering.add(one);
    expect(await statesAfter(20 * SECOND)).toEqual(['unhealthy', 'unhealthy']);
    expect(await statesAfter(10 * SECOND)).toEqual(['healthy', 'unhealthy']);
  });

  it('is unhealthy behind a closed security group, and the balancer then fails open', async () => {
    const { account, one, other, ruleId, statesAfter, picks } = await twoTargets();
    account.hardware.answering.add(one);
    account.cloud.network.remove(ruleId);
    expect(await statesAfter(MINUTE)).toEqual(['unhealthy', 'unhealthy']);
    expect(picks()).toEqual([one, other]);
  });

  it('gets no new connection while it drains, and then goes', async () => {
    const { account, one, other, TargetGroupArn, statesAfter, picks } = await twoTargets();
    const drained: string[] = [];
    account.cloud.loadBalancing.onDrained(({ address }) => drained.push(address));
    await account.aws.elb.deregisterTargets({ TargetGroupArn, Targets: [{ Id: one }] });
    expect(await statesAfter(29 * SECOND)).toEqual(['draining', 'unhealthy']);
    expect(picks()).toEqual([other, other]);
    expect(await statesAfter(SECOND)).toEqual(['unhealthy']);
    expect(drained).toEqual([one]);
  });

  it('can be made slow to register', async () => {
    const { account, TargetGroupArn, statesAfter } = await twoTargets();
    account.cloud.faults.add({ kind: 'slow-targets', delay: 3 * MINUTE });
    await account.aws.elb.registerTargets({ TargetGroupArn, Targets: [{ Id: '10.0.16.99' }] });
    expect(await statesAfter(3 * MINUTE)).toEqual(['unhealthy', 'unhealthy', 'initial']);
  });
});
