import { describe, expect, it } from 'vitest';
import { allPages } from '../../../shared/clients/aws/aws.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { Account } from './account.ts';

const GROW = { AutoScalingGroupName: 'workers', DesiredCapacity: 9 };

async function setUp() {
  const account = new Account();
  await account.launch(8);
  const desired = () => account.cloud.autoScaling.group('workers')?.desired;
  return { account, faults: account.cloud.faults, lane: account.withRole(), desired };
}

describe('faults on calls', () => {
  it('throttle one action of a role, and never the operator', async () => {
    const { account, faults, lane, desired } = await setUp();
    faults.add({ kind: 'throttle', action: 'SetDesiredCapacity' });
    await expect(lane.autoScaling.setDesiredCapacity(GROW)).rejects.toMatchObject({ name: 'Throttling' });
    expect(desired()).toBe(8);
    await lane.autoScaling.describeAutoScalingGroups({});
    await account.aws.autoScaling.setDesiredCapacity(GROW);
    faults.clear('throttle');
    await lane.autoScaling.setDesiredCapacity(GROW);
  });

  it('repeat an earlier answer until reads have caught up', async () => {
    const { account, faults, lane } = await setUp();
    const seen = async () =>
      (await lane.autoScaling.describeAutoScalingGroups({})).AutoScalingGroups[0].DesiredCapacity;
    faults.add({ kind: 'lagging-reads', delay: 20 * SECOND });
    await seen();
    await lane.autoScaling.setDesiredCapacity(GROW);

    await account.clock.advance(19 * SECOND);
    expect(await seen()).toBe(8);
    await account.clock.advance(SECOND);
    expect(await seen()).toBe(9);
  });

  it('allow each service a burst, and then a rate', async () => {
    const { account, faults, lane } = await setUp();
    faults.add({ kind: 'rate-limit', perSecond: 2, burst: 3 });
    async function answeredOfFive() {
      const calls = Array.from({ length: 5 }, () => lane.autoScaling.describeAutoScalingGroups({}));
      return (await Promise.allSettled(calls)).filter(({ status }) => status === 'fulfilled').length;
    }

    expect(await answeredOfFive()).toBe(3);
    await lane.ec2.describeInstances({});
    await account.aws.autoScaling.describeAutoScalingGroups({});
    await account.clock.advance(SECOND);
    expect(await answeredOfFive()).toBe(2);
    await account.clock.advance(MINUTE);
    expect(await answeredOfFive()).toBe(3);
  });

  it('lose the answer of a call that took effect', async () => {
    const { faults, lane, desired } = await setUp();
    faults.add({ kind: 'lose-answers' });
    await expect(lane.autoScaling.setDesiredCapacity(GROW)).rejects.toMatchObject({
      $metadata: { httpStatusCode: 500 },
    });
    expect(desired()).toBe(9);
  });

  it('repeat an earlier answer, but not for long', async () => {
    const { account, faults, lane } = await setUp();
    const read = async () => (await lane.autoScaling.describeAutoScalingGroups({})).AutoScalingGroups?.[0];
    faults.add({ kind: 'stale-answers' });
    await read();
    await lane.autoScaling.setDesiredCapacity(GROW);
    expect(await read()).toMatchObject({ DesiredCapacity: 8 });
    await account.clock.advance(MINUTE);
    expect(await read()).toMatchObject({ DesiredCapacity: 9 });
  });

  it('leave items out of what EC2 and Run Command answer', async () => {
    const { faults, lane } = await setUp();
    faults.add({ kind: 'short-answers' });
    expect((await lane.ec2.describeInstances({})).Reservations?.length).toBeLessThan(8);
    expect((await lane.ssm.describeInstanceInformation({})).InstanceInformationList?.length).toBeLessThan(8);
  });

  it('shorten pages without losing an item', async () => {
    const { faults, lane } = await setUp();
    faults.add({ kind: 'small-pages' });
    const pages = await allPages((NextToken) => lane.ec2.describeInstances({ NextToken }));
    expect(pages.length).toBeGreaterThan(1);
    expect(pages.flatMap((page) => page.Reservations ?? [])).toHaveLength(8);
  });
});
