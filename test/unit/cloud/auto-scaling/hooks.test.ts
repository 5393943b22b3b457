import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { Account, LAUNCH_HOOK, TERMINATE_HOOK } from '../account.ts';

async function waitingInstance(launchHook: object = {}) {
  const account = new Account();
  const hooks = [{ ...LAUNCH_HOOK, ...launchHook }, TERMINATE_HOOK];
  const [InstanceId = ''] = await account.launch(1, { LifecycleHookSpecificationList: hooks });
  const action = { AutoScalingGroupName: 'workers', LifecycleHookName: 'join', InstanceId };
  async function complete(LifecycleActionResult: string, LifecycleHookName = 'join'): Promise<void> {
    await account.aws.autoScaling.completeLifecycleAction({ ...action, LifecycleHookName, LifecycleActionResult });
    await account.clock.advance(100);
  }
  return { account, action, complete, InstanceId };
}

describe('lifecycle hooks', () => {
  it('hold an instance on its way in and on its way out', async () => {
    const { account, complete, InstanceId } = await waitingInstance();
    expect(await account.states()).toEqual(['Pending:Wait']);
    await complete('CONTINUE');
    expect(await account.states()).toEqual(['InService']);
    account.cloud.autoScaling.emptyGroup('workers');
    await account.clock.advance(SECOND);
    expect(await account.states()).toEqual(['Terminating:Wait']);
    expect(account.hardware.powered).toContain(InstanceId);
    expect(() => account.cloud.autoScaling.deleteGroup('workers')).toThrow(/instances still in the group/);
    await complete('ABANDON', 'leave');
    expect(await account.states()).toEqual([]);
    expect(account.hardware.powered.size).toBe(0);
    expect(account.clock.pending()).toBe(0);
  });

  it('announce a token that completes the action once', async () => {
    const { account, action, InstanceId } = await waitingInstance();
    const { event } = account.cloud.events.history().find(({ event }) => event.source === 'aws.autoscaling') ?? {};
    expect(event).toMatchObject({
      'detail-type': 'EC2 Instance-launch Lifecycle Action',
      detail: { EC2InstanceId: InstanceId, Destination: 'AutoScalingGroup' },
    });
    const LifecycleActionToken = String(event?.detail.LifecycleActionToken);
    const input = { ...action, InstanceId: undefined, LifecycleActionToken, LifecycleActionResult: 'CONTINUE' };
    await account.aws.autoScaling.completeLifecycleAction(input);
    await expect(account.aws.autoScaling.completeLifecycleAction(input)).rejects.toThrow(/No active Lifecycle Action/);
  });

  it('take their default result when no heartbeat comes', async () => {
    const { account } = await waitingInstance({ DefaultResult: 'CONTINUE' });
    await account.clock.advance(MINUTE);
    expect(await account.states()).toEqual(['InService']);
  });

  it('last while heartbeats come, but no longer than a hundred timeouts', async () => {
    const { account, action } = await waitingInstance({ DefaultResult: 'CONTINUE' });
    for (let beat = 0; beat < 119; beat++) {
      await account.clock.advance(50 * SECOND);
      await account.aws.autoScaling.recordLifecycleActionHeartbeat(action);
    }
    await account.clock.advance(50 * SECOND);
    expect(await account.states()).toEqual(['InService']);
  });

  it('replace an abandoned launch, which leaves through the terminate hook', async () => {
    const { account, complete } = await waitingInstance();
    await complete('ABANDON');
    await account.clock.advance(2 * SECOND);
    expect(await account.states()).toEqual(['Terminating:Wait', 'Pending:Wait']);
  });

  it('skip the terminate hook after an abandoned launch when told to', async () => {
    const { account, complete } = await waitingInstance();
    account.cloud.faults.add({ kind: 'no-hook-after-abandon' });
    await complete('ABANDON');
    expect(await account.states()).toEqual([]);
  });

  it.each([
    ['keep', false, ['Pending:Wait']],
    ['can be told not to keep', true, ['Terminating:Wait']],
  ])('%s a launching instance from a scale-in', async (_, isCancelled, states) => {
    const { account } = await waitingInstance();
    if (isCancelled) account.cloud.faults.add({ kind: 'cancel-launches' });
    account.cloud.autoScaling.emptyGroup('workers');
    await account.clock.advance(SECOND);
    expect(await account.states()).toEqual(states);
  });

  it('refuse to have a launching instance terminated, unless told otherwise', async () => {
    const { account, InstanceId } = await waitingInstance();
    const terminate = () => account.cloud.autoScaling.terminateInstance(InstanceId, { shrink: true });
    expect(terminate).toThrow(expect.objectContaining({ code: 'ScalingActivityInProgress' }));
    account.cloud.faults.add({ kind: 'cancel-launches' });
    terminate();
    await account.clock.advance(SECOND);
    expect(await account.states()).toEqual(['Terminating:Wait']);
  });

  it('abandon the launches that wait on a hook which is deleted', async () => {
    const { account } = await waitingInstance();
    const properties = account.groupProperties({ LifecycleHookSpecificationList: [TERMINATE_HOOK] });
    account.cloud.autoScaling.updateGroup('workers', properties);
    await account.clock.advance(2 * SECOND);
    expect(await account.states()).toEqual(['Terminating:Wait', 'InService']);
  });

  it('do not fire for an attached instance', async () => {
    const { account } = await waitingInstance();
    account.cloud.autoScaling.attachInstance('workers');
    await account.clock.advance(SECOND);
    expect(await account.states()).toEqual(['Pending:Wait', 'InService']);
  });

  it('run for a dead instance once the group notices it', async () => {
    const { account, complete, InstanceId } = await waitingInstance();
    await complete('CONTINUE');
    account.cloud.ec2.terminate(InstanceId);
    await account.clock.advance(SECOND);
    expect(await account.states()).toEqual(['InService']);
    await account.clock.advance(2 * SECOND);
    expect(await account.states()).toEqual(['Terminating:Wait', 'Pending:Wait']);
    await complete('CONTINUE', 'leave');
    expect(await account.states()).toEqual(['Pending:Wait']);
  });
});
