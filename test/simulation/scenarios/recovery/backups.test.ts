import { describe, expect, it } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { CLUSTER_ID, inits } from '../../../../shared/store/table/cluster.ts';
import { pauseId, pauses } from '../../../../shared/store/table/pauses.ts';
import { restoreRequests, snapshotRequests } from '../../../../shared/store/table/requests.ts';
import { waits } from '../../world/actual-state.ts';
import { aCluster, failNextCall, reasonsOf, recordCalls } from '../support/cluster.ts';

const stateOf = (simulation) => simulation.storage.records('backup')[0] ?? {};
const write = (simulation, ...writes) => simulation.storage.table.write(writes);
const pause = (simulation, group) => write(simulation, pauses.put(pauseId(group), { group, reason: 'audit', at: 0 }));
const refusing = (simulation, name) =>
  simulation.wire.intercept((call) => (call.name === name ? 'refused' : undefined));

async function aBackedUpCluster(shape) {
  const simulation = await aCluster(shape);
  await simulation.until('the first snapshot is taken', () => stateOf(simulation).isPruned);
  return simulation;
}

async function request(simulation) {
  const at = simulation.clock.now();
  await write(simulation, snapshotRequests.put('test', { purpose: 'test', at }));
  simulation.functions.wake('backup');
  return at;
}

function untilMet(simulation, at, limit) {
  const isMet = ({ newest, isPruned }) => newest.takenAt >= at && isPruned;
  return simulation.until('the request is met', () => isMet(stateOf(simulation)), limit);
}

/** Eight from one moment long ago, of which all that are not among the newest five may go. */
function addAncient(simulation) {
  const { snapshot, image } = simulation.bucket.newestFirst()[0];
  for (let index = 0; index < 8; index++) {
    simulation.bucket.put({ ...snapshot, takenAt: snapshot.takenAt - 100 * DAY + index }, image);
  }
}

describe('a snapshot', () => {
  it('is not taken of an etcd that knows itself to be corrupt', async () => {
    const simulation = await aBackedUpCluster();
    const before = simulation.bucket.stored.size;
    simulation.cluster.etcd.alarms = ['CORRUPT'];
    await request(simulation);
    await simulation.runFor(5 * SECOND);
    expect([stateOf(simulation).failure.message, simulation.bucket.stored.size]).toEqual([
      expect.stringContaining('CORRUPT'),
      before,
    ]);
  });

  it('is taken every interval, also while paused, and only the table is read in between', async () => {
    const simulation = await aBackedUpCluster({ settings: { timers: { backupInterval: '3m' } } });
    await pause(simulation);
    const taken = recordCalls(simulation, 'archive.take');
    const calls = [];
    simulation.wire.intercept(({ process, name }) => void (process.lane === 'backup' && calls.push(name)));
    await simulation.until('three more are stored', () => taken.length === 3, 10 * MINUTE);

    expect(taken.slice(1).map(({ at }, index) => Math.round((at - taken[index].at) / MINUTE))).toEqual([3, 3]);
    expect(calls.filter((name) => name === 'snapshots.list')).toHaveLength(2);
    expect(calls.filter((name) => name === 'etcd.members')).toHaveLength(6);
  });

  it('is taken every five minutes by default, and less often once the database is large', async () => {
    const simulation = await aBackedUpCluster();
    const taken = recordCalls(simulation, 'archive.take');
    await simulation.until('one more is stored', () => taken.length === 1, 6 * MINUTE);
    simulation.cluster.etcd.bytes.live = 750 * 2 ** 20;
    await simulation.until('two more are stored', () => taken.length === 3, 15 * MINUTE);

    expect(taken.slice(1).map(({ at }, index) => Math.round((at - taken[index].at) / MINUTE))).toEqual([5, 8]);
  });

  it('is kept for as long as the settings say', async () => {
    const simulation = await aBackedUpCluster({ settings: { backups: { retention: '120d' } } });
    addAncient(simulation);
    const oldest = simulation.bucket.newestFirst().at(-1).snapshot.id;
    await untilMet(simulation, await request(simulation), 5 * SECOND);

    expect([simulation.bucket.stored.has(oldest), simulation.bucket.stored.size]).toEqual([true, 6]);
  });

  it('that is asked for comes at once and once, from a follower, and wakes the control plane', async () => {
    const simulation = await aBackedUpCluster({ controlPlanes: 3 });
    const [taken, wakes] = ['archive.take', 'queues.wake'].map((name) => recordCalls(simulation, name));
    await untilMet(simulation, await request(simulation), 5 * SECOND);
    await simulation.runFor(2 * MINUTE);

    const { members, leader } = simulation.cluster.etcd;
    const { revision, version } = await simulation.network.etcd.status(leader.address);
    expect(taken).toHaveLength(1);
    expect(members.filter((member) => member !== leader).map(({ address }) => address)).toContain(taken[0].args[0]);
    expect(wakes.filter(({ process }) => process.lane === 'backup')).toMatchObject([{ args: ['control-plane'] }]);
    expect(simulation.bucket.newestFirst()[0].snapshot).toEqual(stateOf(simulation).newest);
    expect(stateOf(simulation).newest).toMatchObject({ revision, etcdVersion: version, kubernetesVersion: '1.34.3' });
  });

  it('that fails is tried ever more rarely and on each member in turn, and nothing is pruned meanwhile', async () => {
    const simulation = await aBackedUpCluster({ controlPlanes: 3 });
    addAncient(simulation);
    const stock = simulation.bucket.stored.size;
    const tries = [];
    const endFault = simulation.wire.intercept(({ name, args: [address] }) => {
      if (name !== 'archive.take') return undefined;
      tries.push({ address, at: simulation.clock.now() });
      return 'refused';
    });
    await request(simulation);
    await simulation.runFor(90 * SECOND);

    expect(tries.slice(1).map(({ at }, index) => Math.round((at - tries[index].at) / 10_000))).toEqual([1, 2, 4]);
    expect(new Set(tries.map(({ address }) => address)).size).toBe(3);
    expect(waits(simulation)).toMatchObject([{ reason: 'backup-failed', detail: 'try 4 failed: connection reset' }]);
    expect(simulation.bucket.stored.size).toBe(stock);

    endFault();
    await untilMet(simulation, await request(simulation), 5 * SECOND);
    expect(stateOf(simulation).failure).toBeUndefined();
    expect(simulation.bucket.stored.size).toBe(5);
  });

  it('is not taken from a member without a quorum behind it', async () => {
    const simulation = await aBackedUpCluster();
    const taken = recordCalls(simulation, 'archive.take');
    const endFault = refusing(simulation, 'etcd.members');
    const at = await request(simulation);
    await simulation.runFor(5 * SECOND);

    expect(taken).toEqual([]);
    expect(stateOf(simulation).failure.message).toContain('etcd did not answer');
    endFault();
    await untilMet(simulation, at, 10 * SECOND);
  });

  it.each(['archive.take', 'archive.remove'])(
    'is still taken and pruned when the function dies at %s',
    async (call) => {
      const simulation = await aBackedUpCluster();
      addAncient(simulation);
      failNextCall(simulation, call, 'killed-after');
      await untilMet(simulation, await request(simulation), 3 * MINUTE);

      expect(simulation.bucket.stored.size).toBe(5);
    },
  );
});

describe('a replica', () => {
  it('gets a snapshot as soon as it is named, and is watched from then on', async () => {
    const simulation = await aBackedUpCluster({ settings: { timers: { backupInterval: '1h' } } });
    const [taken, rewritten] = ['archive.take', 'archive.rewrite'].map((name) => recordCalls(simulation, name));
    const replicateTo = { bucket: 'replica', region: 'eu-west-1' };
    simulation.publish({ backups: { ...simulation.spec.backups, replicateTo } });
    await simulation.runFor(130 * SECOND);
    expect([taken, rewritten]).toMatchObject([[{}], [{ args: ['cluster.json'] }]]);

    async function problemWith(status) {
      simulation.bucket.replicationStatus = status;
      await untilMet(simulation, await request(simulation), 5 * SECOND);
      return stateOf(simulation).replica?.problem;
    }
    expect(await problemWith('FAILED')).toContain('S3 failed to replicate');
    expect(await problemWith('COMPLETED')).toBeUndefined();
    expect(await problemWith('FAILED')).toBeDefined();

    simulation.publish({ backups: { ...simulation.spec.backups, replicateTo: undefined } });
    await simulation.until('the problem goes with the replica', () => !stateOf(simulation).replica, 130 * SECOND);
  });
});

describe('a restore', () => {
  it('that is requested, and held by a pause, keeps its snapshot from being pruned', async () => {
    const simulation = await aBackedUpCluster();
    addAncient(simulation);
    const snapshotId = simulation.bucket.newestFirst().at(-1).snapshot.id;
    await pause(simulation);
    await write(simulation, restoreRequests.put(CLUSTER_ID, { snapshotId, at: simulation.clock.now() }));
    await untilMet(simulation, await request(simulation), 5 * SECOND);

    expect(simulation.bucket.stored.has(snapshotId)).toBe(true);
  });

  it('stops snapshots, pruning and add-ons; after it a snapshot is taken and the chart is left alone', async () => {
    let recovery;
    const withRecovery = (item) => ({ ...item, body: JSON.stringify({ ...JSON.parse(item.body), recovery }) });
    // Only these two lanes see the recovery, so that the test decides how long it lasts.
    function clients(real, { process }) {
      if (!['backup', 'addons'].includes(process.lane)) return real;
      const { partition } = inits.remove(CLUSTER_ID).remove;
      const get = (key) =>
        real.table.get(key).then((item) => (item?.partition === partition ? withRecovery(item) : item));
      return { ...real, table: { ...real.table, get } };
    }
    const simulation = await aBackedUpCluster({ alter: { clients } });
    const [taken, removed, installed] = ['archive.take', 'archive.remove', 'helm.install'].map((name) =>
      recordCalls(simulation, name),
    );
    addAncient(simulation);

    recovery = { epoch: 1, startedAt: simulation.clock.now(), cause: 'a test', former: [], refused: [] };
    await request(simulation);
    await simulation.runFor(70 * SECOND);
    expect([taken, removed, installed]).toEqual([[], [], []]);

    await write(simulation, snapshotRequests.remove('test'));
    recovery.restored = { at: simulation.clock.now(), snapshotId: 'some' };
    await simulation.runFor(130 * SECOND);
    expect([taken.length, installed.length]).toEqual([1, 0]);
    expect(simulation.storage.records('addon')).toMatchObject([{ epoch: 1 }]);
    expect(stateOf(simulation).restores).toEqual([recovery.restored]);
  });
});

describe('a changed chart', () => {
  it('waits out a pause of the whole cluster, but not of a group', async () => {
    const simulation = await aCluster();
    const installed = recordCalls(simulation, 'helm.install');
    await pause(simulation);
    await pause(simulation, 'general');
    await simulation.runFor(70 * SECOND);
    expect(reasonsOf(simulation, 'cilium')).toEqual([]);

    simulation.publish({ network: { ...simulation.spec.network, version: '9.9.9' } });
    await simulation.runFor(70 * SECOND);
    expect([reasonsOf(simulation, 'cilium'), installed]).toEqual([['paused'], []]);

    await write(simulation, pauses.remove(pauseId()));
    await simulation.until('the chart is applied', () => installed.length === 1, 70 * SECOND);
  });
});
