import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { corruptVolumeOf, loseZone } from '../../control-plane-faults.ts';
import * as operator from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { etcdVolumeOf, inService, recovery, stateOf, waits } from '../../world/actual-state.ts';
import { statusOf } from '../../world/status.ts';
import { CONTROL_PLANE, failing, givenLaunch, launched, recordCalls } from '../support/cluster.ts';
import { aRecoveryCluster, killAll, notesIn, writeAndBackUp, writeNote } from '../support/recovery.ts';

const WAIT = 4 * MINUTE;

async function aCluster(shape = {}) {
  const settings = { timers: { backupInterval: '2m', volumeSnapshot: '4m' } };
  const { simulation, ids } = await aRecoveryCluster({ workers: 0, settings, ...shape });
  return { simulation, ids, volumes: ids.map((id) => etcdVolumeOf(simulation, id)) };
}

const existing = ({ cloud }: Simulation, volumes: string[]) => volumes.filter((id) => cloud.ec2.volumes.find(id));
const zoneOf = ({ cloud }: Simulation, volume: string) => cloud.ec2.volumes.get(volume).zone;
const untilRestored = (simulation: Simulation, limit?: number) =>
  simulation.until('it is restored', () => recovery(simulation)?.restored, limit);

/** Until the old volumes have detached, and the snapshot after that has let them go. */
async function rest(simulation: Simulation) {
  await simulation.settle();
  await simulation.runFor(2 * MINUTE);
  const [before] = simulation.bucket.newestFirst();
  await simulation.until('there is a new snapshot', () => simulation.bucket.newestFirst()[0] !== before);
  await simulation.settle();
  // A volume is listed as `deleting` for a while.
  await simulation.runFor(15 * SECOND);
  return statusOf(simulation);
}

describe('no acknowledged write is lost', () => {
  it.each([
    [1, 1],
    [2, 3],
    [3, 3],
  ])('with %i of %i killed, and the old volumes are then deleted', async (lost, controlPlanes) => {
    const { simulation, ids, volumes } = await aCluster({ controlPlanes });
    writeNote(simulation, 'the very last');
    killAll(simulation, ids.slice(0, lost));
    const status = await rest(simulation);
    expect(notesIn(simulation)).toEqual(['the very last']);
    expect(status.recovery.restored.volumeIds.toSorted()).toEqual(volumes.toSorted());
    expect(status.recovery.restored.mayHaveLost).toBeUndefined();
    expect(status.etcdVolumes.map(({ state }) => state)).toEqual(Array(controlPlanes).fill('attached'));
    expect([existing(simulation, volumes), simulation.cloud.ec2.snapshots.list()]).toEqual([[], []]);
  });

  it('when the machine that recovers is killed before its restore is final', async () => {
    const { simulation, ids } = await aCluster();
    writeNote(simulation, 'the very last');
    killAll(simulation, ids);
    await simulation.until('it is half restored', () => simulation.network.clusters.length === 2);
    simulation.kill(simulation.cluster.firstNode);
    await simulation.settle();
    expect([notesIn(simulation), recovery(simulation).epoch]).toEqual([['the very last'], 1]);
  });

  it('when it is killed just after, with writes of its own and no snapshot', async () => {
    const { simulation, ids } = await aCluster();
    writeNote(simulation, 'before');
    killAll(simulation, ids);
    await untilRestored(simulation);
    writeNote(simulation, 'between');
    simulation.kill(simulation.cluster.firstNode);
    await simulation.settle();
    expect([notesIn(simulation), recovery(simulation).epoch]).toEqual([['before', 'between'], 2]);
  });

  it('with one corrupt disk of three, which is named', async () => {
    const { simulation, ids, volumes } = await aCluster();
    writeNote(simulation, 'the very last');
    corruptVolumeOf(simulation, ids[2]);
    killAll(simulation, ids);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['the very last']);
    expect((await statusOf(simulation)).recovery.refused).toEqual([volumes[2]]);
  });

  it('with one zone down, which holds nothing up', async () => {
    const { simulation, ids, volumes } = await aCluster();
    writeNote(simulation, 'the very last');
    const mend = loseZone(simulation, zoneOf(simulation, volumes[0]));
    killAll(simulation, ids);
    await untilRestored(simulation, WAIT - MINUTE);
    expect(notesIn(simulation)).toEqual(['the very last']);
    mend();
    await rest(simulation);
    expect(existing(simulation, volumes)).toEqual([]);
  });

  it('when one disk is corrupt and the quorum needs another, whose snapshot is late', async () => {
    const { simulation, ids, volumes } = await aCluster();
    writeNote(simulation, 'the very last');
    corruptVolumeOf(simulation, ids[0]);
    simulation.cloud.faults.add({ kind: 'stuck-snapshots', zone: zoneOf(simulation, volumes[1]) });
    killAll(simulation, ids);
    await simulation.until('the corrupt one is refused', () => recovery(simulation)?.refused.length);
    simulation.cloud.faults.clear();
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['the very last']);
  });

  it('when the first snapshots end in an error', async () => {
    const { simulation, ids } = await aCluster({ controlPlanes: 1 });
    writeNote(simulation, 'the very last');
    simulation.cloud.faults.add({ kind: 'failed-snapshots' });
    killAll(simulation, ids);
    await simulation.until('one has failed', () => simulation.cloud.ec2.snapshots.list()[0]?.state === 'error');
    simulation.cloud.faults.clear();
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['the very last']);
  });

  it('when somebody pauses the recovery for longer than its wait, to mend what made EBS refuse', async () => {
    const { simulation, ids } = await aCluster({ controlPlanes: 1 });
    writeNote(simulation, 'the very last');
    const mend = simulation.wire.intercept(({ name }) => (name === 'ec2.CreateSnapshot' ? 'refused' : undefined));
    killAll(simulation, ids);
    await simulation.until('a try has failed', () =>
      waits(simulation).some(({ detail }) => detail.includes('no EBS snapshot yet:')),
    );
    operator.pause(simulation);
    await simulation.runFor(WAIT + MINUTE);
    mend();
    operator.resume(simulation);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['the very last']);
  });

  it('when one volume of three has been deleted by hand', async () => {
    const { simulation, ids, volumes } = await aCluster();
    operator.pause(simulation);
    writeNote(simulation, 'the very last');
    killAll(simulation, ids);
    await simulation.runFor(MINUTE);
    simulation.cloud.ec2.volumes.delete(volumes[2]);
    operator.resume(simulation);
    await untilRestored(simulation, WAIT - MINUTE);
    expect(notesIn(simulation)).toEqual(['the very last']);
  });
});

describe('with no majority of disks', () => {
  it('the recovery waits for EBS, goes on with the freshest, says what may be lost, and keeps the volumes', async () => {
    const { simulation, ids, volumes } = await aCluster();
    const { snapshot } = await writeAndBackUp(simulation, 'in the bucket');
    for (const note of ['on every disk', 'not known to be committed']) {
      await simulation.runFor(10 * SECOND);
      writeNote(simulation, note);
    }
    for (const id of volumes.slice(1)) loseZone(simulation, zoneOf(simulation, id));
    killAll(simulation, ids);
    await simulation.runFor(WAIT);
    expect(simulation.network.clusters).toHaveLength(1);
    expect((await statusOf(simulation)).waits.map(({ detail }) => detail).join()).toContain(volumes[1]);

    await untilRestored(simulation);
    simulation.cloud.faults.clear();
    const status = await rest(simulation);
    expect(notesIn(simulation)).toEqual(['in the bucket', 'on every disk']);
    expect(status.recovery.restored).toMatchObject({ volumeIds: [volumes[0]] });
    const { from, to } = status.recovery.restored.mayHaveLost;
    expect(Date.parse(from)).toBeCloseTo(snapshot.takenAt, -3.4);
    expect(Date.parse(to)).toBeGreaterThan(snapshot.takenAt + 20 * SECOND);
    expect(existing(simulation, volumes)).toEqual(volumes);
    for (const id of volumes) expect(status.warnings.find((each) => each.startsWith('Muster keeps'))).toContain(id);
  });

  it('because all are corrupt, the newest snapshot is restored at once', async () => {
    const { simulation, ids, volumes } = await aCluster({ controlPlanes: 1 });
    const { snapshot } = await writeAndBackUp(simulation, 'saved');
    writeNote(simulation, 'lost');
    corruptVolumeOf(simulation, ids[0]);
    killAll(simulation, ids);
    await untilRestored(simulation, WAIT - MINUTE);
    expect(notesIn(simulation)).toEqual(['saved']);
    expect((await statusOf(simulation)).recovery).toMatchObject({
      refused: volumes,
      restored: { snapshotId: snapshot.id, mayHaveLost: expect.anything() },
    });
  });
});

describe("a cluster of the first release's machines", () => {
  it('is told to roll its control plane, and loses nothing once a majority is rolled', async () => {
    const { simulation, ids } = await aCluster({ hasEtcdVolumes: false });
    const advice = async () => (await statusOf(simulation)).warnings.find((each) => each.startsWith("etcd's data"));
    expect(await advice()).toContain('muster roll control-plane');
    simulation.account.hasEtcdVolumes = true;
    for (const group of simulation.spec.groups) simulation.account.putGroup(group);
    for (const id of ids.slice(1)) operator.replace(simulation, id);
    // Not until it has settled: the last one may then be moved to another zone.
    await simulation.until('two are gone', () => ids.slice(1).every((id) => !stateOf(simulation, id)));
    expect(await advice()).toContain(`lost with ${ids[0]} on`);

    writeNote(simulation, 'the very last');
    killAll(simulation, inService(simulation, CONTROL_PLANE));
    await simulation.settle();
    expect([notesIn(simulation), await advice()]).toEqual([['the very last'], undefined]);
  });
});

it('a restore of a named snapshot reads no volume, and deletes the old one once the bucket has its data', async () => {
  const { simulation, volumes } = await aCluster({ controlPlanes: 1 });
  const { snapshot } = await writeAndBackUp(simulation, 'wanted');
  writeNote(simulation, 'a mistake');
  const snapshots = recordCalls(simulation, 'ec2.CreateSnapshot');
  operator.restore(simulation, snapshot.id);
  await rest(simulation);
  expect([notesIn(simulation), snapshots, existing(simulation, volumes)]).toEqual([['wanted'], [], []]);
});

it('the volumes of a failed launch and of a replaced node are deleted, after the next snapshot', async () => {
  const { simulation, ids, volumes } = await aCluster({ controlPlanes: 1 });
  givenLaunch(simulation, CONTROL_PLANE, 1, failing('prepare'));
  operator.replace(simulation, ids[0]);
  await rest(simulation);
  const ofFailed = launched(simulation, CONTROL_PLANE, 1).etcdVolumeId;
  expect(ofFailed).toMatch(/^vol-/);
  expect(existing(simulation, [...volumes, ofFailed])).toEqual([]);
});
