import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { loseZone, partitionMember } from '../../control-plane-faults.ts';
import { API_HOST } from '../../kubernetes/network.ts';
import * as operator from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { inService, recovery, stateOf, waits } from '../../world/actual-state.ts';
import {
  anAccount,
  CONTROL_PLANE,
  failing,
  failNextCall,
  launched,
  memberNames,
  nodeOf,
  reasonsOf,
  recordCalls,
  scriptsRun,
  WORKERS,
} from '../support/cluster.ts';
import {
  aClusterWithoutVolumes,
  aRecoveryCluster,
  killAll,
  notesIn,
  writeAndBackUp,
  writeNote,
} from '../support/recovery.ts';

const reasons = (simulation: Simulation) =>
  waits(simulation, 'control-plane').flatMap(({ subject, reason }) => (subject === 'cluster' ? reason : []));

describe('a quorum that is permanently lost', () => {
  it.each([
    [3, 2],
    [5, 3],
  ] as const)('of %i voters, %i terminated, is rebuilt with all that a survivor had', async (controlPlanes, lost) => {
    const { simulation, ids } = await aClusterWithoutVolumes({ controlPlanes });
    const worker = launched(simulation, WORKERS);
    writeNote(simulation, 'after the last snapshot');
    killAll(simulation, ids.slice(0, lost));
    await simulation.until('it is restored', () => recovery(simulation)?.restored, 3 * MINUTE);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['after the last snapshot']);
    expect(memberNames(simulation).filter((name) => ids.includes(name))).toEqual([]);
    expect(scriptsRun(worker)).toEqual(['prepare', 'join']);
  });

  it('is rebuilt from the freshest survivor, when another has fallen behind', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes({ controlPlanes: 5 });
    const [behind = '', fresh = '', ...others] = ids;
    simulation.cloud.ec2.stop(behind);
    await simulation.runFor(SECOND);
    writeNote(simulation, 'recent');
    killAll(simulation, others);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['recent']);
    expect([behind, fresh].map((id) => scriptsRun(simulation.hosts.all.get(id)).slice(2))).toEqual([
      ['halt'],
      ['halt', 'salvage'],
    ]);
  });

  it('is rebuilt from a survivor that was stopped, and whose etcd never answers again', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes();
    writeNote(simulation, 'only on a disk');
    simulation.cloud.ec2.stop(ids[0] ?? '');
    killAll(simulation, ids.slice(1));
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['only on a disk']);
  });

  it('goes on without a survivor that a reboot does not bring back', async () => {
    const { simulation, ids } = await aRecoveryCluster();
    await writeAndBackUp(simulation, 'saved');
    simulation.cloud.ec2.hang(ids[0] ?? '', { survivesReboot: true });
    killAll(simulation, ids.slice(1));
    await simulation.runFor(9 * MINUTE);
    expect(simulation.network.clusters).toHaveLength(1);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['saved']);
  });

  it.each([
    ['1 of 2', 1, 1],
    ['2 of 4', 3, 2],
  ] as const)('is recovered with %s voters terminated', async (_, controlPlanes, lost) => {
    const { simulation, ids } = await aRecoveryCluster({ controlPlanes });
    operator.replace(simulation, ids[0] ?? '');
    await simulation.until('one more votes', () => simulation.cluster.etcd.voters.length > controlPlanes);
    writeNote(simulation, 'meanwhile');
    killAll(simulation, ids.slice(0, lost));
    await simulation.settle();
    expect({ epoch: recovery(simulation)?.epoch, written: notesIn(simulation) }).toEqual({
      epoch: 1,
      written: ['meanwhile'],
    });
  });

  it('comes back from the newest snapshot when every machine is lost, with the workers that joined since', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes();
    await writeAndBackUp(simulation, 'saved');
    writeNote(simulation, 'lost');
    simulation.scale(2);
    await simulation.settle();
    killAll(simulation, ids);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['saved']);
    expect(simulation.hosts.of(WORKERS).map(scriptsRun)).toEqual([
      ['prepare', 'join'],
      ['prepare', 'join', 'prepare', 'join'],
    ]);
  });

  it('is restored on another machine, when the snapshot holds a foreign Node with the name of the first', async () => {
    const { simulation, ids } = await aRecoveryCluster({ workers: 0 });
    writeNote(simulation, 'kept');
    simulation.cluster.controllers.deploy({ name: 'web', replicas: 1 });
    killAll(simulation, ids.slice(1));
    const successors = () => simulation.hosts.of(CONTROL_PLANE).slice(3, 5);
    await simulation.until('two successors boot', () => successors().length === 2);
    const planted = successors().map(({ id }) => simulation.addForeignNode(id).name);
    await simulation.settle();
    expect(planted).not.toContain(simulation.cluster.firstNode);
    for (const name of planted) expect(nodeOf(simulation, name)).toMatchObject({ isReady: false, isCordoned: false });
    expect(notesIn(simulation)).toEqual(['kept']);
  });

  it('is recovered twice in a row, and when the machine that restores dies too', async () => {
    const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1 });
    killAll(simulation, ids);
    await simulation.until('it is half restored', () => simulation.network.clusters.length === 2);
    simulation.kill(simulation.cluster.firstNode);
    await simulation.settle();
    killAll(simulation, inService(simulation, CONTROL_PLANE));
    await simulation.settle();
    expect(recovery(simulation)?.epoch).toBe(2);
  });

  it('is recovered when EC2 stopped listing the machines before the lanes could ask', async () => {
    const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1 });
    const end = simulation.wire.intercept(() => 'killed-before');
    killAll(simulation, ids);
    await simulation.runFor(HOUR + MINUTE);
    end();
    await simulation.runFor(9 * MINUTE);
    expect(recovery(simulation)).toBeUndefined();
    await simulation.settle();
  });

  it('is not held up by a joining node whose agent never came', async () => {
    const { simulation, ids } = await aRecoveryCluster();
    simulation.cloud.faults.add({ kind: 'slow-agent', delay: 100 * HOUR, count: 1 });
    simulation.kill(ids[0] ?? '');
    await simulation.until('it has its turn', () => waits(simulation).some(({ reason }) => reason === 'agent-offline'));
    simulation.kill(ids[1] ?? '');
    await simulation.settle();
    expect(recovery(simulation)?.epoch).toBe(1);
  });

  it('keeps the machine that has restored it, however long its etcd cannot be reached', async () => {
    const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1 });
    const heal = simulation.wire.intercept(({ service }) => (service === 'etcd' ? 'refused' : undefined));
    killAll(simulation, ids);
    await simulation.runFor(13 * MINUTE);
    heal();
    await simulation.settle();
    expect(simulation.network.clusters).toHaveLength(2);
  });

  it('is restored with the etcd that it ran, though a deploy has asked for another', async () => {
    const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1 });
    const { etcdVersion } = simulation.spec;
    const commands = recordCalls(simulation, 'ssm.SendCommand');
    simulation.publish({ etcdVersion: '3.7.0' });
    killAll(simulation, ids);
    await simulation.settle();
    expect(commands[0]?.args[0].Parameters.EtcdVersion).toEqual([etcdVersion]);
  });

  it('is recovered in the zones that are left, when it was all in one that is lost', async () => {
    const simulation = anAccount({ controlPlanes: 3, settings: { timers: { volumeSnapshot: '5m' } } });
    for (const zone of ['us-east-1b', 'us-east-1c']) simulation.cloud.faults.add({ kind: 'no-capacity', zone });
    await simulation.create(0).settle();
    simulation.mayLoseQuorum = true;
    simulation.cloud.faults.clear();
    loseZone(simulation, 'us-east-1a');
    await simulation.settle();
    expect(recovery(simulation).restored.mayHaveLostSince).toBeGreaterThan(0);
    expect(recovery(simulation).keptVolumes).toHaveLength(3);
  });
});

describe("a snapshot's address that cannot be signed", () => {
  it('is tried again, also when it fails while the authorities are being read', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes({ controlPlanes: 1 });
    await writeAndBackUp(simulation, 'kept');
    simulation.wire.intercept(({ service }) => (service === 'authorities' ? 'slow' : undefined));
    failNextCall(simulation, 'snapshots.downloadAddress', 'refused');
    killAll(simulation, ids);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['kept']);
  });
});

describe('a corrupt snapshot', () => {
  it('is refused, and the one before it is used', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes({
      controlPlanes: 1,
      settings: { timers: { backupInterval: '1m' } },
    });
    const valid = await writeAndBackUp(simulation, 'sound');
    const corrupt = [];
    // More than one machine is given to try.
    for (let count = 0; count < 11; count++)
      corrupt.push(Object.assign(await writeAndBackUp(simulation, 'corrupt'), { isCorrupt: true }));
    killAll(simulation, ids);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['sound']);
    expect(recovery(simulation)?.restored?.snapshotId).toBe(valid.snapshot.id);
    expect(recovery(simulation)?.refused.toSorted()).toEqual(corrupt.map(({ snapshot }) => snapshot.id));
  });

  it('gives way to a survivor that is behind it, and ahead of the one before', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes({ settings: { timers: { backupInterval: '2m' } } });
    writeNote(simulation, 'on the survivor');
    operator.pause(simulation);
    simulation.cloud.ec2.stop(ids[0] ?? '');
    await simulation.runFor(SECOND);
    Object.assign(await writeAndBackUp(simulation, 'corrupt'), { isCorrupt: true });
    killAll(simulation, ids.slice(1));
    operator.resume(simulation);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['on the survivor']);
  });

  it('is not mistaken for a bucket that cannot be reached', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes();
    writeNote(simulation, 'recent');
    simulation.network.isBucketDown = true;
    killAll(simulation, ids.slice(1));
    await simulation.runFor(5 * MINUTE);
    const failedTry = () => waits(simulation).find(({ detail }) => detail.startsWith('try '));
    await simulation.until('a failed try is shown', failedTry, MINUTE);
    expect(failedTry().detail).toMatch(/^try \d+ failed: .*curl: the upload failed/);
    simulation.network.isBucketDown = false;
    await simulation.settle();
    expect({ written: notesIn(simulation), refused: recovery(simulation)?.refused }).toEqual({
      written: ['recent'],
      refused: [],
    });
  });

  it('stops the recovery when there is no other, and no empty cluster is started', async () => {
    const { simulation, ids } = await aClusterWithoutVolumes({ controlPlanes: 1 });
    for (const stored of simulation.bucket.stored.values()) stored.isCorrupt = true;
    killAll(simulation, ids);
    await simulation.runFor(20 * MINUTE);
    expect(waits(simulation, 'control-plane')).toContainEqual(
      expect.objectContaining({ reason: 'no-snapshot', detail: expect.stringContaining('corrupt') }),
    );
    expect(simulation.network.clusters).toHaveLength(1);
    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(3);
  });
});

describe('a partition', () => {
  async function expectNoChange(simulation: Simulation, subject: string, heal: () => void) {
    const before = memberNames(simulation);
    const changes: string[] = [];
    simulation.wire.onWrite(
      ({ name, process }) =>
        process.lane === 'control-plane' && /^(ec2|autoscaling|ssm|etcd)/.test(name) && changes.push(name),
    );
    await simulation.runFor(25 * MINUTE);
    expect(reasonsOf(simulation, subject)).toEqual(['partition']);
    heal();
    await simulation.settle();
    expect({ changes, members: memberNames(simulation) }).toEqual({ changes: [], members: before });
  }

  it('between the functions and etcd is reported, and changes nothing', async () => {
    const { simulation } = await aRecoveryCluster();
    await expectNoChange(
      simulation,
      'cluster',
      simulation.wire.intercept(({ service }) => (service === 'etcd' ? 'unanswered' : undefined)),
    );
  });

  it('between one member and the others is reported, and changes nothing', async () => {
    const { simulation, ids } = await aRecoveryCluster();
    await expectNoChange(simulation, ids[0] ?? '', partitionMember(simulation, ids[0] ?? ''));
  });

  it('that costs the quorum, with one voter terminated, restores nothing', async () => {
    const { simulation, ids } = await aRecoveryCluster();
    const heal = partitionMember(simulation, ids[0] ?? '');
    simulation.kill(ids[1] ?? '');
    await simulation.runFor(25 * MINUTE);
    expect(reasons(simulation)).toEqual(['partition']);
    heal();
    await simulation.settle();
    expect(recovery(simulation)).toBeUndefined();
  });
});

describe('a restore', () => {
  it('waits to be asked for when recovery is manual', async () => {
    const { simulation, ids } = await aRecoveryCluster({ settings: { recovery: 'manual' } });
    writeNote(simulation, 'recent');
    killAll(simulation, ids.slice(1));
    await simulation.runFor(10 * MINUTE);
    expect(reasons(simulation)).toEqual(['quorum-lost']);
    operator.restore(simulation);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['recent']);
  });

  it('waits while the cluster is paused, with every hook kept alive', async () => {
    const { simulation, ids } = await aRecoveryCluster({ settings: { timers: { hookTimeout: '5m' } } });
    operator.pause(simulation);
    killAll(simulation, ids.slice(1));
    await simulation.runFor(12 * MINUTE);
    expect({ reasons: reasons(simulation), recovery: recovery(simulation) }).toEqual({
      reasons: ['paused'],
      recovery: undefined,
    });
    operator.resume(simulation);
    await simulation.settle();
  });

  it.each([1, 3] as const)(
    'of an older snapshot over %i control-plane nodes saves what it replaces',
    async (controlPlanes) => {
      const { simulation } = await aRecoveryCluster({ controlPlanes, settings: { timers: { backupInterval: '2m' } } });
      const chosen = await writeAndBackUp(simulation, 'wanted');
      await writeAndBackUp(simulation, 'a mistake');
      writeNote(simulation, 'the very last');
      operator.restore(simulation, chosen.snapshot.id);
      await simulation.until('it is restored', () => recovery(simulation)?.restored);
      const [replaced] = simulation.bucket.newestFirst();
      await simulation.settle();
      expect(notesIn(simulation)).toEqual(['wanted']);

      operator.restore(simulation, replaced?.snapshot.id);
      await simulation.settle();
      expect(notesIn(simulation)).toEqual(['wanted', 'a mistake', 'the very last']);
    },
  );

  it('stops nothing until a machine has been prepared to restore on', async () => {
    const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1 });
    simulation.hosts.profileOf = () => failing('prepare');
    operator.restore(simulation);
    await simulation.runFor(3 * MINUTE);
    expect(simulation.network.reach(API_HOST).firstNode).toBe(ids[0]);
    simulation.hosts.profileOf = () => undefined;
    await simulation.settle();
    expect(stateOf(simulation, ids[0] ?? '')).toBeUndefined();
  });

  it('is not begun while the stack is being deleted', async () => {
    const { simulation, ids } = await aRecoveryCluster();
    simulation.enterStackStatus('DELETE_IN_PROGRESS');
    killAll(simulation, ids);
    await simulation.runFor(3 * MINUTE);
    await simulation.tearDown();
    expect(recovery(simulation)).toBeUndefined();
  });
});
