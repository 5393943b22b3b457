import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { partitionMember } from '../../control-plane-faults.ts';
import * as operator from '../../operator.ts';
import { waits } from '../../world/actual-state.ts';
import { alarmsOf } from '../../world/aws/alarms.ts';
import { aCluster, failNextCall, memberNames, recordCalls } from '../support/cluster.ts';

const { raised } = alarmsOf();
const reasons = (simulation) => [...new Set(waits(simulation).map(({ reason }) => reason))];
const hasAlarm = ({ cluster }) => cluster.etcd.alarms.length > 0;

/** Each member that is asked to defragment, as it stood then. */
function recordDefragmentations(simulation) {
  const seen = [];
  simulation.wire.onWrite(({ name, args }) => {
    const { etcd } = simulation.cluster;
    if (name === 'etcd.defragment')
      seen.push({ name: etcd.at(args[0]).name, isLeader: etcd.leader === etcd.at(args[0]) });
  });
  return seen;
}

async function fragmented() {
  const simulation = await aCluster({ controlPlanes: 3 });
  const defragmented = recordDefragmentations(simulation);
  simulation.cluster.etcd.fill(0.85);
  simulation.cluster.etcd.deleteObjects(0.5);
  return { simulation, defragmented };
}

describe('a database that fills', () => {
  it('raises an alarm before it is full, which ends once objects are deleted', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    const defragmented = recordDefragmentations(simulation);
    simulation.cluster.etcd.fill(0.81);
    await simulation.runFor(7 * MINUTE);
    expect([raised(simulation), defragmented]).toEqual([['EtcdFilling'], []]);

    simulation.cluster.etcd.deleteObjects(0.5);
    await simulation.runFor(3 * MINUTE);
    expect(raised(simulation)).toEqual([]);
  });

  it('is defragmented on each member once, and never on the leader', async () => {
    const { simulation, defragmented } = await fragmented();
    await simulation.runFor(2 * MINUTE);
    simulation.cluster.etcd.fill(0.85);
    simulation.cluster.etcd.deleteObjects(0.5);
    await simulation.runFor(5 * MINUTE);

    expect(defragmented.map(({ name }) => name).sort()).toEqual(memberNames(simulation).sort());
    expect(defragmented.filter(({ isLeader }) => isLeader)).toEqual([]);
  });

  it.each([
    ['a member is cut off', (simulation) => partitionMember(simulation, memberNames(simulation)[2])],
    [
      'the cluster is paused',
      (simulation) => {
        operator.pause(simulation);
        return () => operator.resume(simulation);
      },
    ],
  ])('is not defragmented while %s', async (_, begin) => {
    const { simulation, defragmented } = await fragmented();
    const end = begin(simulation);
    await simulation.runFor(3 * MINUTE);
    expect(defragmented).toEqual([]);
    end();
    await simulation.until('all are defragmented', () => defragmented.length === 3, 3 * MINUTE);
  });

  it('is not defragmented while the backup lane may be reading it', async () => {
    const { simulation, defragmented } = await fragmented();
    const now = simulation.clock.now();
    await simulation.storage.leases.acquire(
      { lane: 'backup', holder: 'a long snapshot' },
      now + MINUTE,
      now + 4 * MINUTE,
    );
    await simulation.runFor(4 * MINUTE - SECOND);
    expect(defragmented).toEqual([]);
    await simulation.until('all are defragmented', () => defragmented.length === 3, 2 * MINUTE);
  });
});

describe('a database under NOSPACE', () => {
  it.each([1, 3] as const)('takes writes again once objects are deleted, with %i members', async (controlPlanes) => {
    const simulation = await aCluster({ controlPlanes });
    const [compactions, defragmented] = [recordCalls(simulation, 'etcd.compact'), recordDefragmentations(simulation)];
    simulation.cluster.etcd.fill(1);
    await simulation.runFor(15 * MINUTE);
    expect([hasAlarm(simulation), reasons(simulation)]).toEqual([true, ['etcd-full']]);
    expect([compactions.length, defragmented.length]).toEqual([1, controlPlanes]);

    simulation.cluster.etcd.deleteObjects(0.2);
    await simulation.until('the alarm is cleared', () => !hasAlarm(simulation), 2 * MINUTE);
    await simulation.settle(MINUTE);
  });

  it('is freed beside a member that is dead, which is then replaced', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    simulation.cluster.etcd.fill(1);
    simulation.kill(memberNames(simulation)[0]);
    await simulation.runFor(3 * MINUTE);
    expect(memberNames(simulation)).toHaveLength(2);

    simulation.cluster.etcd.deleteObjects(0.5);
    await simulation.settle(5 * MINUTE);
    expect(hasAlarm(simulation)).toBe(false);
  });

  it('is left for ten minutes after a defragmentation that failed', async () => {
    const simulation = await aCluster();
    failNextCall(simulation, 'etcd.defragment', 'refused');
    simulation.cluster.etcd.fill(1);
    simulation.cluster.etcd.deleteObjects(0.5);
    await simulation.runFor(9 * MINUTE);
    expect(hasAlarm(simulation)).toBe(true);
    await simulation.until('the alarm is cleared', () => !hasAlarm(simulation), 4 * MINUTE);
  });

  it('is restored on one member, and the others join once there is space', async () => {
    const simulation = await aCluster({ controlPlanes: 3 });
    simulation.mayLoseQuorum = true;
    simulation.cluster.etcd.fill(1);
    await simulation.runFor(16 * MINUTE);
    for (const name of memberNames(simulation)) simulation.kill(name);
    await simulation.runFor(8 * MINUTE);
    expect(simulation.network.clusters).toHaveLength(2);
    expect(memberNames(simulation)).toHaveLength(1);
    expect(reasons(simulation)).toContain('etcd-full');

    simulation.cluster.etcd.deleteObjects(0.5);
    await simulation.settle();
  });
});

it('a control-plane node that is low on disk raises an alarm', async () => {
  const simulation = await aCluster({ controlPlanes: 3 });
  const { nodes } = simulation.cluster.store;
  nodes.put({ ...nodes.get(memberNames(simulation)[0]), isLowOnDisk: true });
  await simulation.runFor(2 * MINUTE);
  expect(raised(simulation)).toContain('DiskFilling');
});
