import { describe, expect, it } from 'vitest';
import { expendable } from '../../../functions/backup/thinning.ts';
import { DAY, MINUTE } from '../../../shared/clock.ts';
import * as operator from '../operator.ts';
import { recovery, waits } from '../world/truth.ts';
import { aDoomedCluster, backedUp, justBefore, killAll, write, written } from './recovery-setting.ts';
import { CONTROL_PLANE } from './setting.ts';

async function withTwoSnapshots() {
  const settings = { timers: { backupInterval: '2m' } };
  const { simulation, ids } = await aDoomedCluster({ controlPlanes: 1, workers: 0, settings });
  return { simulation, ids, older: await backedUp(simulation, 'older'), newer: await backedUp(simulation, 'newer') };
}

it('a restore that is corrected as it begins gives the snapshot that was asked for last', async () => {
  const { simulation, older, newer } = await withTwoSnapshots();
  operator.restore(simulation, older.snapshot.id);
  justBefore(simulation, 'init', () => operator.restore(simulation, newer.snapshot.id));
  await simulation.settle();
  expect([written(simulation), recovery(simulation).epoch]).toEqual([['older', 'newer'], 1]);
});

describe('a named snapshot', () => {
  it('is restored once a good copy is back, though an earlier recovery refused it', async () => {
    const { simulation, ids, newer } = await withTwoSnapshots();
    newer.isCorrupt = true;
    killAll(simulation, ids);
    await simulation.settle();
    expect(written(simulation)).toEqual(['older']);

    newer.isCorrupt = false;
    operator.restore(simulation, newer.snapshot.id);
    await simulation.settle();
    expect([written(simulation), recovery(simulation).refused]).toEqual([['older', 'newer'], []]);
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
    expect(written(simulation)).toEqual(['older', 'newer']);
  });
});

it('every restore can still be undone a day later, however many followed it', async () => {
  const { simulation, older, newer } = await withTwoSnapshots();
  const replaced = [];
  for (const { snapshot } of [older, newer]) {
    write(simulation, 'in no snapshot yet');
    operator.restore(simulation, snapshot.id);
    await simulation.until('it has begun', () => recovery(simulation)?.epoch === replaced.length + 1);
    await simulation.until('it is restored', () => recovery(simulation).restored);
    replaced.push(simulation.bucket.newestFirst()[0].snapshot);
    await simulation.settle();
  }
  await simulation.runFor(10 * MINUTE);

  const snapshots = await simulation.bucket.snapshots.list();
  const pruned = expendable(snapshots, simulation.clock.now() + DAY, recovery(simulation));
  expect(pruned).not.toEqual([]);
  expect(pruned.filter((each) => replaced.includes(each))).toEqual([]);
});
