import { paginateDescribeTargetGroups } from '@aws-sdk/client-elastic-load-balancing-v2';
import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { Account } from './account.ts';

const Tags = [{ Key: 'team', Value: 'shop' }];

async function anInstanceTarget() {
  const account = new Account();
  const { loadBalancing, network, ec2, autoScaling } = account.cloud;
  const [Id = ''] = await account.launch(1);
  autoScaling.setSuspended('workers', ['HealthCheck'], true);
  account.hardware.answering.add(ec2.instance(Id)?.address ?? '');
  network.addIngress({ GroupId: account.securityGroupId, IpProtocol: '-1', CidrIp: '10.0.0.0/16' });
  const settings = { TargetType: 'instance', Protocol: 'TCP', Port: 80, VpcId: account.vpc.id };
  const TargetGroupArn = loadBalancing.putTargetGroup('shop', { ...settings, Tags });
  loadBalancing.putTargetGroup('unused', settings);
  const { arn } = loadBalancing.createLoadBalancer('shop', { Type: 'network', Subnets: account.vpc.subnetIds });
  const DefaultActions = [{ Type: 'forward', TargetGroupArn }];
  loadBalancing.createListener({ LoadBalancerArn: arn, Port: 80, Protocol: 'TCP', DefaultActions });
  const { elb } = account.aws;
  const named = { TargetGroupArn, Targets: [{ Id, Port: 30_080 }] };
  await elb.registerTargets(named);
  async function seenAfter(duration: number) {
    await account.clock.advance(duration);
    const { TargetHealthDescriptions = [] } = await elb.describeTargetHealth({ TargetGroupArn });
    return TargetHealthDescriptions.map(({ Target, TargetHealth }) => [Target?.Id, TargetHealth?.State]);
  }
  return { account, elb, Id, TargetGroupArn, named, seenAfter };
}

describe('a target group of instances', () => {
  it('is listed in pages, and has tags', async () => {
    const { account, elb, TargetGroupArn } = await anInstanceTarget();
    const pages = [];
    for await (const page of paginateDescribeTargetGroups({ client: elb }, { PageSize: 1 }))
      pages.push(page.TargetGroups);
    const shop = {
      TargetGroupArn,
      TargetType: 'instance',
      VpcId: account.vpc.id,
      LoadBalancerArns: [expect.any(String)],
    };
    expect(pages).toMatchObject([[shop], [{ TargetGroupName: 'unused' }]]);
    const { TagDescriptions } = await elb.describeTags({ ResourceArns: [TargetGroupArn] });
    expect(TagDescriptions).toEqual([{ ResourceArn: TargetGroupArn, Tags }]);
  });

  it('drains a target that is named with its port', async () => {
    const { elb, Id, TargetGroupArn, named, seenAfter } = await anInstanceTarget();
    await elb.deregisterTargets({ TargetGroupArn, Targets: [{ Id }] });
    expect(await seenAfter(MINUTE)).toEqual([[Id, 'healthy']]);
    await elb.deregisterTargets(named);
    expect(await seenAfter(5 * MINUTE - 1)).toEqual([[Id, 'draining']]);
    expect(await seenAfter(1)).toEqual([]);
  });

  it('has no use for a stopped instance, and loses a terminated one', async () => {
    const { account, elb, Id, named, seenAfter } = await anInstanceTarget();
    account.cloud.ec2.stop(Id);
    expect(await seenAfter(SECOND)).toEqual([[Id, 'unused']]);
    await expect(elb.registerTargets(named)).rejects.toMatchObject({ name: 'InvalidTargetException' });
    account.cloud.ec2.terminate(Id);
    expect(await seenAfter(6 * MINUTE)).toEqual([]);
  });
});
