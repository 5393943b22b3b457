import { describe, expect, it } from 'vitest';
import { describeLastSnapshot, takeLastSnapshot } from '../../../functions/admin/teardown/last-snapshot.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import * as operator from '../../simulation/operator.ts';
import { aCluster, anAccount, steppingClock } from '../../simulation/scenarios/support/cluster.ts';

/** Returns what teardown.json would say, and how long the deletion waited. */
async function beginDeletion(simulation) {
  const clients = { clock: steppingClock(simulation), table: simulation.storage.table };
  const startedAt = simulation.clock.now();
  simulation.enterStackStatus('DELETE_IN_PROGRESS');
  await takeLastSnapshot(clients, async (lane) => simulation.send(lane));
  const note = await describeLastSnapshot(clients, simulation.bucket.snapshots.list);
  return { ...note, waited: simulation.clock.now() - startedAt };
}

async function withOldSnapshot() {
  const simulation = await aCluster();
  await simulation.runFor(3 * MINUTE);
  return simulation;
}

describe("a stack's deletion", () => {
  it('begins with a snapshot of the last write, also while the cluster is paused', async () => {
    const simulation = await withOldSnapshot();
    operator.pause(simulation);
    simulation.cluster.controllers.deploy({ name: 'last', replicas: 1 });

    const { newestSnapshot, snapshotFailure, waited } = await beginDeletion(simulation);

    expect(simulation.bucket.stored.get(newestSnapshot.id).image.workloads).toMatchObject([{ name: 'last' }]);
    expect(snapshotFailure).toBeUndefined();
    expect(waited).toBeLessThan(5 * SECOND);
  });

  it.each([
    ['archive.take', 'connection reset', 0],
    ['leases.acquire', 'did not finish in time', 10],
  ])('goes on when %s fails, and says how old the newest snapshot is', async (call, cause, minutes) => {
    const simulation = await withOldSnapshot();
    simulation.wire.intercept(({ name, process }) =>
      name === call && process.lane === 'backup' ? 'refused' : undefined,
    );

    const { newestSnapshot, snapshotFailure, waited } = await beginDeletion(simulation);

    expect(snapshotFailure).toContain(cause);
    expect([waited / MINUTE, newestSnapshot.ageSeconds / 60].map(Math.floor)).toEqual([minutes, minutes + 3]);
  });

  it('does not wait for a cluster that was never initialised', async () => {
    expect(await beginDeletion(anAccount())).toEqual({
      waited: 0,
      snapshotFailure: expect.stringContaining('not initialised'),
    });
  });
});
