import { EC2 } from '@aws-sdk/client-ec2';
import { expect, it } from 'vitest';
import { summaryOf } from '../../../../lab/host/logs.ts';
import { memberNames, untilReplaced, untilRouting, untilWaiting, untilWriting } from '../../support/control-plane.ts';
import { eventually } from '../../support/lab.ts';
import { expectNoFailedRequests } from '../../support/workloads/availability.ts';
import { upgrade } from './upgrade.ts';

/** Begins with one control-plane node, and ends with three of a newer version. */
export function controlPlaneReplacement(lab, day) {
  it('is replaced, though it is the only one, and fails no request', async () => {
    const only = memberNames(await lab.settled());

    await expectNoFailedRequests(lab, day.writer, async () => {
      await lab.run('muster', 'replace', ...only);
      await untilReplaced(lab, only, 1);
    });
  });

  it('grows from 1 to 3 by a deploy, and fails no request', () =>
    expectNoFailedRequests(lab, day.writer, async () => {
      await lab.lab('deploy', '--config', day.sized(3));
      expect((await lab.settled()).etcd).toHaveLength(3);
    }));

  upgrade(lab, day);

  it.each([
    ['the leader', true],
    ['a follower', false],
  ])('returns to three voters when %s is killed, and loses no acknowledged write', async (_, isLeader) => {
    const { name } = (await lab.settled()).etcd.find((member) => member.isLeader === isLeader);
    await untilWriting(day.writer);

    await lab.ask('kill', { instanceIds: [name] });

    await untilReplaced(lab, [name], 3);
    await untilWriting(day.writer);
    expect(await day.writer.lost()).toEqual([]);
  });

  it('reports a partition, from the functions or between members, and changes nothing', async () => {
    const before = await lab.settled();
    const [member] = memberNames(before);

    await lab.ask('cutMember', { instanceId: member });
    // Until an election has timed out, it still passes for healthy, and the others may have no leader.
    await eventually(async () => {
      const healthy = (await lab.status()).etcd.filter(({ isHealthy }) => isHealthy);
      expect(healthy.map(({ name }) => name)).not.toContain(member);
      expect(healthy.filter(({ isLeader }) => isLeader)).toHaveLength(1);
    });
    // A snapshot that was asked for also wakes the control-plane lane.
    await lab.run('muster', 'backup');
    await untilWaiting(lab, member, 'partition');
    await lab.ask('cutFunctions', {});
    await untilWaiting(lab, 'cluster', 'partition');
    await untilWriting(day.writer);
    await lab.ask('clearFaults', {});

    const after = await lab.settled();
    expect(after.nodes.map(({ id }) => id)).toEqual(before.nodes.map(({ id }) => id));
    expect({ members: memberNames(after), recovery: after.recovery }).toEqual({ members: memberNames(before) });
    expect(await day.writer.lost()).toEqual([]);
  });

  it('starts one that is stopped and reboots one that hangs, and restores nothing', async () => {
    const before = memberNames(await lab.settled());
    await untilWriting(day.writer);

    await lab.ask('hang', { instanceId: before[0] });
    await (await lab.client(EC2)).stopInstances({ InstanceIds: [before[1]] });
    await eventually(async () => {
      const steps = (await lab.journal()).map(summaryOf).join('\n');
      expect(steps).toMatch(/reboot-machine/);
      expect(steps).toMatch(/start-machine/);
    });

    const after = await lab.settled();
    expect({ members: memberNames(after), recovery: after.recovery }).toEqual({ members: before });
    await untilRouting(lab, 3);
    expect(await day.writer.lost()).toEqual([]);
  });
}
