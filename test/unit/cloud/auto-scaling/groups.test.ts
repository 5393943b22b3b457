import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { Account, LAUNCH_HOOK, TERMINATE_HOOK } from '../account.ts';

const AutoScalingGroupName = 'workers';

describe('a group', () => {
  it('keeps its zones level as it grows and shrinks', async () => {
    const account = new Account();
    const zones = () => account.cloud.autoScaling.group('workers')?.instances.map(({ zone }) => zone.at(-1));
    await account.launch(6);
    expect(zones()).toEqual([...'ababab']);
    await account.aws.autoScaling.setDesiredCapacity({ AutoScalingGroupName, DesiredCapacity: 2 });
    await account.clock.advance(SECOND);
    expect(zones()?.sort()).toEqual([...'ab']);
  });

  it('keeps its desired capacity through an update, within the new bounds', async () => {
    const account = new Account();
    await account.launch(4);
    account.cloud.autoScaling.updateGroup('workers', account.groupProperties({ MaxSize: 9 }));
    expect(account.cloud.autoScaling.group('workers')?.desired).toBe(4);
    await account.aws.autoScaling.updateAutoScalingGroup({ AutoScalingGroupName, MaxSize: 3 });
    expect(account.cloud.autoScaling.group('workers')?.desired).toBe(3);
    const tooMany = account.aws.autoScaling.setDesiredCapacity({ AutoScalingGroupName, DesiredCapacity: 4 });
    await expect(tooMany).rejects.toMatchObject({ name: 'ValidationError' });
  });

  it('spares protected instances from scale-in, but not from a request', async () => {
    const account = new Account();
    const [first = '', InstanceId] = await account.launch(3, { NewInstancesProtectedFromScaleIn: 'true' });
    const { autoScaling } = account.aws;
    await autoScaling.setDesiredCapacity({ AutoScalingGroupName, DesiredCapacity: 0 });
    await autoScaling.setInstanceProtection({
      AutoScalingGroupName,
      InstanceIds: [first],
      ProtectedFromScaleIn: false,
    });
    await autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: false });
    await account.clock.advance(SECOND);
    expect(await account.states()).toEqual(['InService']);
  });

  it('does not protect an instance that is still at its launch hook', async () => {
    const account = new Account();
    account.cloud.faults.add({ kind: 'cancel-launches' });
    const LifecycleHookSpecificationList = [LAUNCH_HOOK, TERMINATE_HOOK];
    await account.launch(1, { NewInstancesProtectedFromScaleIn: true, LifecycleHookSpecificationList });
    account.cloud.autoScaling.emptyGroup('workers');
    await account.clock.advance(SECOND);
    expect(await account.states()).toEqual(['Terminating:Wait']);
  });

  it('refuses to shrink below its minimum, and to shrink twice for one instance', async () => {
    const account = new Account();
    const [first, second] = await account.launch(2, { MinSize: 1, LifecycleHookSpecificationList: [TERMINATE_HOOK] });
    const shrink = (InstanceId?: string) =>
      account.aws.autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: true });
    await shrink(first);
    await expect(shrink(first)).rejects.toThrow(/already being terminated/);
    await expect(shrink(second)).rejects.toThrow(/min size/);
  });

  it('keeps a dead instance while ReplaceUnhealthy is suspended', async () => {
    const account = new Account();
    const [id = ''] = await account.launch(1);
    const { autoScaling, ec2 } = account.aws;
    await autoScaling.suspendProcesses({ AutoScalingGroupName, ScalingProcesses: ['ReplaceUnhealthy'] });
    await ec2.terminateInstances({ InstanceIds: [id] });
    await account.clock.advance(2 * HOUR);
    const listed = async () => (await autoScaling.describeAutoScalingInstances({})).AutoScalingInstances;
    expect(await listed()).toMatchObject([{ InstanceId: id, HealthStatus: 'UNHEALTHY' }]);
    await autoScaling.resumeProcesses({ AutoScalingGroupName });
    await account.clock.advance(SECOND);
    expect(await listed()).toMatchObject([{ HealthStatus: 'HEALTHY' }]);
  });

  it('launches ever more slowly while launches fail, and says why', async () => {
    const account = new Account();
    account.hardware.canBoot = false;
    await account.launch(1);
    await account.clock.advance(MINUTE);
    expect(account.cloud.ec2.instances()).toHaveLength(6);
    const { Activities } = await account.aws.autoScaling.describeScalingActivities({ AutoScalingGroupName });
    expect(Activities?.at(-1)).toMatchObject({ StatusCode: 'Failed', StatusMessage: 'no disk' });
  });

  it('is found by its tags, a page at a time', async () => {
    const account = new Account();
    for (const name of ['a', 'b', 'c']) await account.launch(0, name === 'b' ? { Tags: [] } : {}, name);
    const input = { Filters: [{ Name: 'tag:muster/group', Values: ['workers'] }], MaxRecords: 1 };
    const first = await account.aws.autoScaling.describeAutoScalingGroups(input);
    const second = await account.aws.autoScaling.describeAutoScalingGroups({ ...input, NextToken: first.NextToken });
    expect(first.AutoScalingGroups).toMatchObject([{ AutoScalingGroupName: 'a' }]);
    expect(second.AutoScalingGroups).toMatchObject([{ AutoScalingGroupName: 'c' }]);
    expect(second.NextToken).toBeUndefined();
  });

  it('refuses what the lab does not model', async () => {
    const account = new Account();
    await expect(account.launch(1, { LoadBalancerNames: [] })).rejects.toThrow(/does not support LoadBalancerNames/);
    await expect(account.aws.autoScaling.describePolicies({})).rejects.toThrow(/autoscaling:DescribePolicies/);
  });

  it('carries a thousand instances, and then sets no timer', async () => {
    const account = new Account();
    await account.launch(1000);
    expect(await account.states()).toEqual(Array(1000).fill('InService'));
    expect(new Set(account.cloud.ec2.instances().map(({ address }) => address)).size).toBe(1000);
    expect(account.clock.pending()).toBe(0);
    account.cloud.autoScaling.emptyGroup('workers');
    await account.clock.advance(SECOND);
    expect(account.hardware.powered.size).toBe(0);
  });
});

describe('EC2', () => {
  it('releases the address of a terminated instance, and stops listing it after an hour', async () => {
    const account = new Account();
    const InstanceIds = await account.launch(1);
    const read = async () =>
      (await account.aws.ec2.describeInstances({ InstanceIds })).Reservations?.[0]?.Instances?.[0];
    expect(await read()).toMatchObject({
      State: { Name: 'running' },
      PrivateIpAddress: '10.0.16.4',
      Tags: expect.arrayContaining([{ Key: 'muster/group', Value: 'workers' }]),
    });
    account.cloud.autoScaling.emptyGroup('workers');
    await account.clock.advance(SECOND);
    expect(await read()).toMatchObject({ State: { Name: 'terminated' } });
    expect(await read()).not.toHaveProperty('PrivateIpAddress');
    await account.clock.advance(HOUR);
    await expect(read()).rejects.toMatchObject({ name: 'InvalidInstanceID.NotFound' });
    const Filters = [{ Name: 'instance-id', Values: InstanceIds }];
    expect((await account.aws.ec2.describeInstances({ Filters })).Reservations).toEqual([]);
  });
});

describe('the cloud', () => {
  it('repeats itself exactly for one seed', async () => {
    const [one, other] = [new Account(7), new Account(7)];
    for (const account of [one, other]) {
      await account.launch(3, { LifecycleHookSpecificationList: [LAUNCH_HOOK] });
      await account.clock.advance(5 * MINUTE);
    }
    expect(one.cloud.events.history()).toEqual(other.cloud.events.history());
  });
});
