import { describe, expect, it } from 'vitest';
import { DEFAULT_TIMINGS } from '../../../lab/cloud/context.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { Account, TERMINATE_HOOK } from './account.ts';

const { statusCheck, impairmentGrace, forcedReboot } = DEFAULT_TIMINGS;

async function oneInstance(suspended?: 'HealthCheck' | 'ReplaceUnhealthy') {
  const account = new Account();
  const { ec2, ssm } = account.aws;
  const [id = ''] = await account.launch(1, { LifecycleHookSpecificationList: [TERMINATE_HOOK] });
  if (suspended) account.cloud.autoScaling.setSuspended('workers', [suspended], true);
  const named = { InstanceIds: [id] };
  const described = async () => (await ec2.describeInstances(named)).Reservations?.[0]?.Instances?.[0];
  async function seenAfter(duration: number) {
    await account.clock.advance(duration);
    const [status] = (await ec2.describeInstanceStatus({ ...named, IncludeAllInstances: true })).InstanceStatuses ?? [];
    const agents = (await ssm.describeInstanceInformation({})).InstanceInformationList;
    const ping = agents?.find(({ InstanceId }) => InstanceId === id)?.PingStatus;
    return [status?.InstanceState?.Name, status?.InstanceStatus?.Status, status?.SystemStatus?.Status, ping];
  }
  return { account, ec2, id, named, described, seenAfter };
}

describe('an instance', () => {
  it('stops and starts with its address, and gets a new launch time', async () => {
    const { account, ec2, named, described, seenAfter } = await oneInstance('HealthCheck');
    const before = await described();
    await ec2.stopInstances(named);
    await expect(ec2.startInstances(named)).rejects.toMatchObject({ name: 'IncorrectInstanceState' });
    expect(await seenAfter(MINUTE)).toEqual(['stopped', 'not-applicable', 'not-applicable', undefined]);
    expect(account.hardware.powered.size).toBe(0);
    expect((await ec2.describeInstanceStatus({})).InstanceStatuses ?? []).toEqual([]);
    const LaunchTime = new Date(account.clock.now());
    await ec2.startInstances(named);
    expect(await seenAfter(SECOND)).toEqual(['running', 'ok', 'ok', 'Online']);
    expect(await described()).toMatchObject({ PrivateIpAddress: before?.PrivateIpAddress, LaunchTime });
    const states = account.cloud.events.history().map(({ event }) => event.detail.state);
    expect(states).toEqual(['pending', 'running', 'stopping', 'stopped', 'pending', 'running']);
  });

  it('is impaired some time after it hangs, until it is rebooted', async () => {
    const { account, ec2, id, named, seenAfter } = await oneInstance();
    account.cloud.ec2.hang(id);
    expect(await seenAfter(statusCheck - 1)).toEqual(['running', 'ok', 'ok', 'ConnectionLost']);
    expect(account.hardware.frozen).toEqual(new Set([id]));
    expect(await seenAfter(1)).toEqual(['running', 'impaired', 'ok', 'ConnectionLost']);
    const impaired = (Name: string) => ec2.describeInstanceStatus({ Filters: [{ Name, Values: ['impaired'] }] });
    expect((await impaired('instance-status.status')).InstanceStatuses).toHaveLength(1);
    expect((await impaired('system-status.status')).InstanceStatuses ?? []).toEqual([]);
    await ec2.rebootInstances(named);
    expect(await seenAfter(forcedReboot + SECOND)).toEqual(['running', 'ok', 'ok', 'Online']);
    await seenAfter(impairmentGrace);
    expect(await account.states()).toEqual(['InService']);
  });

  it('whose host hangs is fixed by a stop and a start, not by a reboot', async () => {
    const { account, ec2, id, named, seenAfter } = await oneInstance('HealthCheck');
    account.cloud.ec2.hang(id, { survivesReboot: true });
    await ec2.rebootInstances(named);
    expect(await seenAfter(MINUTE)).toEqual(['running', 'impaired', 'impaired', 'ConnectionLost']);
    await ec2.stopInstances({ ...named, Force: true });
    await seenAfter(SECOND);
    await ec2.startInstances(named);
    expect(await seenAfter(SECOND)).toEqual(['running', 'ok', 'ok', 'Online']);
  });

  it.each(['stop', 'hang'] as const)('is replaced through its terminate hook after a %s', async (fault) => {
    for (const [suspended, states] of [
      [undefined, ['Terminating:Wait', 'InService']],
      ['HealthCheck', ['InService']],
      ['ReplaceUnhealthy', ['InService']],
    ] as const) {
      const { account, id, seenAfter } = await oneInstance(suspended);
      account.cloud.ec2[fault](id);
      await seenAfter(statusCheck + impairmentGrace + SECOND);
      expect(await account.states()).toEqual(states);
    }
  });

  it.each(['aws', 'ec2'])('can be guarded by %s:ResourceTag', async (prefix) => {
    const { account, named } = await oneInstance();
    const roleFor = (group: string) => {
      const Condition = { StringEquals: { [`${prefix}:ResourceTag/muster/group`]: group } };
      return account.withRole([
        { Effect: 'Allow', Action: 'ec2:*', Resource: 'arn:aws:ec2:*:*:instance/*', Condition },
      ]);
    };
    for (const call of ['rebootInstances', 'startInstances', 'stopInstances', 'terminateInstances'] as const) {
      await expect(roleFor('others').ec2[call](named)).rejects.toMatchObject({ name: 'UnauthorizedOperation' });
      await roleFor('workers').ec2[call](named);
    }
  });
});
