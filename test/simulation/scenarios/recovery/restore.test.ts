import { describe, expect, it } from 'vitest';
import { snapshotsToPrune } from '../../../../functions/backup/retention.ts';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import * as operator from '../../operator.ts';
import { lifecycleRecords, recovery, stateOf, waits } from '../../world/actual-state.ts';
import { CONTROL_PLANE, givenLaunch, launched, scriptsRun, taking, tokens, WORKERS } from '../support/cluster.ts';
import {
  aRecoveryCluster,
  beforeWriteTo,
  killAll,
  notesIn,
  restoreAndUndo,
  writeAndBackUp,
  writeNote,
} from '../support/recovery.ts';
import { aBusyCluster, podsOn, untilGone } from '../support/replacement.ts';

async function withTwoSnapshots(shape = {}) {
  const settings = { timers: { backupInterval: '2m' } };
  const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1, workers: 0, settings, ...shape });
  return {
    simulation,
    ids,
    older: await writeAndBackUp(simulation, 'older'),
    newer: await writeAndBackUp(simulation, 'newer'),
  };
}

it('a restore that is corrected as it begins gives the snapshot that was asked for last', async () => {
  const { simulation, older, newer } = await withTwoSnapshots();
  operator.restore(simulation, older.snapshot.id);
  beforeWriteTo(simulation, 'init', () => operator.restore(simulation, newer.snapshot.id));
  await simulation.settle();
  expect([notesIn(simulation), recovery(simulation).epoch]).toEqual([['older', 'newer'], 1]);
});

describe('a named snapshot', () => {
  it('is restored once a good copy is back, though an earlier recovery refused it', async () => {
    const { simulation, ids, newer } = await withTwoSnapshots({ hasEtcdVolumes: false });
    newer.isCorrupt = true;
    killAll(simulation, ids);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['older']);

    newer.isCorrupt = false;
    operator.restore(simulation, newer.snapshot.id);
    await simulation.settle();
    expect([notesIn(simulation), recovery(simulation).refused]).toEqual([['older', 'newer'], []]);
  });

  it('that proves corrupt gives way to no other, and the wait says how to get back what was stopped', async () => {
    const { simulation, newer } = await withTwoSnapshots();
    operator.restore(simulation, Object.assign(newer, { isCorrupt: true }).snapshot.id);
    await simulation.runFor(4 * MINUTE);
    expect(simulation.network.clusters).toHaveLength(1);
    expect(waits(simulation, CONTROL_PLANE)).toContainEqual(
      expect.objectContaining({ reason: 'no-snapshot', detail: expect.stringContaining('muster restore freshest') }),
    );

    operator.restore(simulation);
    await simulation.settle();
    expect(notesIn(simulation)).toEqual(['older', 'newer']);
  });
});

it('every restore can still be undone a day later, however many followed it', async () => {
  const { simulation, older, newer } = await withTwoSnapshots();
  const replaced = [];
  for (const { snapshot } of [older, newer]) {
    writeNote(simulation, 'in no snapshot yet');
    operator.restore(simulation, snapshot.id);
    await simulation.until('it has begun', () => recovery(simulation)?.epoch === replaced.length + 1);
    await simulation.until('it is restored', () => recovery(simulation).restored);
    replaced.push(simulation.bucket.newestFirst()[0].snapshot);
    await simulation.settle();
  }
  await simulation.runFor(10 * MINUTE);

  const snapshots = await simulation.bucket.snapshots.list();
  const pruned = snapshotsToPrune(snapshots, simulation.clock.now() + DAY, 90 * DAY, recovery(simulation));
  expect(pruned).not.toEqual([]);
  expect(pruned.filter((each) => replaced.includes(each))).toEqual([]);
});

describe('after a restore', () => {
  it('that is undone, a worker joins again whose Node is from before it was last wiped', async () => {
    const { simulation } = await aRecoveryCluster({
      controlPlanes: 1,
      workers: 1,
      settings: { timers: { backupInterval: '2m' } },
    });
    await writeAndBackUp(simulation, 'with the first worker');
    await restoreAndUndo(simulation);
    await simulation.settle();
    expect(simulation.hosts.of(WORKERS).map((host) => scriptsRun(host).length / 2)).toEqual([1, 3]);
  });

  it.each([1, 0])(
    'a worker in mid-join starts again, and counts as no failure, with a desired capacity of %i',
    async (size) => {
      const { simulation, ids } = await aRecoveryCluster({ controlPlanes: 1, workers: 0 });
      givenLaunch(simulation, WORKERS, 0, taking(MINUTE, 'ready'));
      simulation.scale(1);
      await simulation.until('it has registered', () => simulation.hosts.of(WORKERS)[0]?.actions.includes('register'));
      await simulation.runFor(10 * SECOND);
      simulation.scale(size);
      killAll(simulation, ids);
      await simulation.settle();
      expect(simulation.hosts.of(WORKERS).map(scriptsRun)).toEqual([['prepare', 'join', 'prepare', 'join']]);
      expect(simulation.storage.records('failure')).toEqual([]);
    },
  );

  it('a token that came back with the snapshot is deleted, and its worker joins with a new one', async () => {
    const { simulation, ids } = await aRecoveryCluster({ workers: 0 });
    givenLaunch(simulation, WORKERS, 0, {
      profile: (stage, attempt) => (stage === 'preflight' && attempt === 1 ? 3 * MINUTE : undefined),
    });
    simulation.scale(1);
    await simulation.until('kubeadm runs on it', () => simulation.hosts.of(WORKERS)[0]?.machine.runs[1]);
    const { id, machine } = launched(simulation, WORKERS);
    killAll(simulation, ids.slice(1));
    await simulation.until('it is restored', () => recovery(simulation)?.restored);
    expect(tokens(simulation)).toContain(id);
    await simulation.until('the token is deleted', () => !tokens(simulation).includes(id));
    expect(machine.runs[1].result).toBeUndefined();
    await simulation.settle();
    expect(simulation.hosts.of(WORKERS).map(scriptsRun)).toEqual([['prepare', 'join', 'prepare', 'join']]);
  });

  it('a worker that had been drained is drained again of the pods that came back', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 1, timers: { backupInterval: '2m' } });
    simulation.mayLoseQuorum = true;
    simulation.cloud.faults.add({ kind: 'no-hook-after-standby' });
    const { snapshot } = await writeAndBackUp(simulation, 'with its pods');
    const isTermination = ({ name, process }) => process.lane === 'reconcile' && name.includes('TerminateInstance');
    const allowTermination = simulation.wire.intercept((call) => (isTermination(call) ? 'refused' : undefined));
    operator.replace(simulation, ids[0]);
    await simulation.until('it is empty', () => lifecycleRecords(simulation).some(({ isEmptied }) => isEmptied));
    operator.restore(simulation, snapshot.id);
    await simulation.until('the restore has begun', () => recovery(simulation));
    allowTermination();
    const wakeLeave = simulation.wire.intercept(({ process }) => (process.lane === 'leave' ? 'refused' : undefined));
    await simulation.until('it is restored', () => recovery(simulation).restored);
    await simulation.runFor(3 * MINUTE);
    expect([stateOf(simulation, ids[0]), podsOn(simulation, ids[0]) > 0]).toEqual(['Standby', true]);
    wakeLeave();
    await untilGone(simulation, ids[0]);
  });
});
