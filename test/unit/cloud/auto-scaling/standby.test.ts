import { describe, expect, it } from 'vitest';
import { HOUR, SECOND } from '../../../../shared/core/clock.ts';
import { Account, TERMINATE_HOOK } from '../account.ts';

const REFUSED = { name: 'ValidationError' };

async function aGroupOfOne(sizes: object = {}) {
  const account = new Account();
  const { autoScaling } = account.aws;
  const [id = ''] = await account.launch(1, { LifecycleHookSpecificationList: [TERMINATE_HOOK], ...sizes });
  const named = { AutoScalingGroupName: 'workers', InstanceIds: [id] };
  const enter = (ShouldDecrementDesiredCapacity = false) =>
    autoScaling.enterStandby({ ...named, ShouldDecrementDesiredCapacity });
  const terminate = (ShouldDecrementDesiredCapacity = false) =>
    autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId: id, ShouldDecrementDesiredCapacity });
  async function seenAfter(duration = 5 * SECOND) {
    await account.clock.advance(duration);
    return [account.cloud.autoScaling.group('workers')?.desired, ...(await account.states())];
  }
  return { account, autoScaling, id, named, enter, terminate, seenAfter };
}

describe('an instance in Standby', () => {
  it('is replaced even at the maximum, and goes through its hook without a second replacement', async () => {
    const { enter, terminate, seenAfter } = await aGroupOfOne({ MaxSize: 1 });
    await enter();
    expect(await seenAfter(0)).toEqual([1, 'EnteringStandby', 'Pending']);
    await expect(terminate()).rejects.toMatchObject({ name: 'ScalingActivityInProgressFault' });
    expect(await seenAfter()).toEqual([1, 'Standby', 'InService']);
    await expect(enter()).rejects.toMatchObject(REFUSED);
    await terminate();
    expect(await seenAfter()).toEqual([1, 'Terminating:Wait', 'InService']);
  });

  it('can instead count towards the maximum, and be terminated without its hook', async () => {
    const { account, autoScaling, enter, terminate, seenAfter } = await aGroupOfOne({ MaxSize: 1 });
    account.cloud.faults.add({ kind: 'standby-fills-maximum' });
    account.cloud.faults.add({ kind: 'no-hook-after-standby' });
    await enter();
    expect(await seenAfter(HOUR)).toEqual([1, 'Standby']);
    await autoScaling.updateAutoScalingGroup({ AutoScalingGroupName: 'workers', MaxSize: 2 });
    expect(await seenAfter()).toEqual([1, 'Standby', 'InService']);
    await terminate();
    expect(await seenAfter()).toEqual([1, 'InService']);
  });

  it('takes a working instance with it when it is terminated with a decrement', async () => {
    const { enter, terminate, seenAfter } = await aGroupOfOne();
    await enter();
    await seenAfter();
    await terminate(true);
    expect(await seenAfter()).toEqual([0, 'Terminating:Wait', 'Terminating:Wait']);
  });

  it('lowers the desired capacity on request, and always raises it on return', async () => {
    const { autoScaling, named, enter, seenAfter } = await aGroupOfOne();
    await enter(true);
    expect(await seenAfter()).toEqual([0, 'Standby']);
    await autoScaling.exitStandby(named);
    expect(await seenAfter()).toEqual([1, 'InService']);
    await enter();
    await seenAfter();
    await autoScaling.exitStandby(named);
    expect(await seenAfter()).toEqual([2, 'InService', 'InService']);
  });

  it('never takes the desired capacity out of bounds', async () => {
    const { autoScaling, named, enter, seenAfter } = await aGroupOfOne({ MinSize: 1, MaxSize: 1 });
    await expect(enter(true)).rejects.toMatchObject(REFUSED);
    await enter();
    await seenAfter();
    await expect(autoScaling.exitStandby(named)).rejects.toMatchObject(REFUSED);
    expect(await seenAfter()).toEqual([1, 'Standby', 'InService']);
  });

  it('is not found dead until it returns', async () => {
    const { account, autoScaling, id, named, enter, seenAfter } = await aGroupOfOne();
    await enter(true);
    account.cloud.ec2.terminate(id);
    expect(await seenAfter(2 * HOUR)).toEqual([0, 'Standby']);
    await autoScaling.exitStandby(named);
    expect(await seenAfter()).toEqual([1, 'Terminating:Wait', 'InService']);
  });

  it('outlasts the emptying of its group, which cannot then be deleted', async () => {
    const { account, enter, seenAfter } = await aGroupOfOne();
    await enter();
    account.cloud.autoScaling.emptyGroup('workers');
    expect(await seenAfter(HOUR)).toEqual([0, 'Standby']);
    expect(() => account.cloud.autoScaling.deleteGroup('workers')).toThrow('instances still in the group');
  });
});

it('a detached instance runs on outside its group, which replaces it', async () => {
  const { account, autoScaling, id, named, seenAfter } = await aGroupOfOne();
  await autoScaling.detachInstances({ ...named, ShouldDecrementDesiredCapacity: false });
  expect(await seenAfter(0)).toEqual([1, 'Detaching', 'Pending']);
  expect(await seenAfter()).toEqual([1, 'InService']);
  expect(account.cloud.ec2.instance(id)?.state).toBe('running');
});
