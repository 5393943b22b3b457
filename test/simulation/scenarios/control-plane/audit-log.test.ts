import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import * as operator from '../../operator.ts';
import { aCluster, anAccount, failNextCall, memberNames, taking } from '../support/cluster.ts';

const keptOf = ({ bucket }) => bucket.auditLogs.map((key) => /^audit\/[\dTZ.]+_(i-\w+)\.tar\.gz$/.exec(key)?.[1]);

const timelineOf = ({ storage }, id) =>
  storage
    .records('outcome#leave')
    .flatMap(({ instanceId, timeline }) => (instanceId === id ? timeline.map(({ text }) => text) : []))
    .join('\n');

describe("a control-plane node's audit log", () => {
  it.each([
    ['replaced', (simulation, id) => operator.replace(simulation, id)],
    ['terminated through its group', (simulation, id) => simulation.terminate(id)],
    ['halted for a restore', (simulation) => operator.restore(simulation)],
  ])('is kept when it is %s', async (_, leave) => {
    const simulation = await aCluster();
    simulation.mayLoseQuorum = true;
    const [id] = memberNames(simulation);
    failNextCall(simulation, 'snapshots.addressToPut', 'refused');
    leave(simulation, id);
    await simulation.settle();

    expect(keptOf(simulation)).toEqual([id]);
    expect(timelineOf(simulation, id)).toContain(`is kept in the bucket as ${simulation.bucket.auditLogs[0]}`);
  });

  it('is given up when the bucket is out of reach, and the timeline says so', async () => {
    const simulation = await aCluster();
    const [id] = memberNames(simulation);
    simulation.network.isBucketDown = true;
    simulation.terminate(id);
    await simulation.settle(5 * MINUTE);

    expect(timelineOf(simulation, id)).toContain('its audit log is not kept: curl: the upload failed');
  });

  it('holds a termination up for three minutes at most', async () => {
    const simulation = anAccount();
    simulation.hosts.profileOf = () => taking(Number.POSITIVE_INFINITY, 'audit');
    await simulation.create(0).settle();
    const [id] = memberNames(simulation);
    simulation.terminate(id);
    await simulation.settle(7 * MINUTE);

    expect(timelineOf(simulation, id)).toContain('it was not uploaded in time');
  });
});
