import { expect, it } from 'vitest';
import { withOutcome } from '../../../functions/control-plane/recovery/outcome.ts';
import { freshestUnsaved } from '../../../functions/control-plane/recovery/snapshot-choice.ts';
import { copiesFor, timeToRead } from '../../../functions/control-plane/volumes/copies.ts';
import { pruneVolumes } from '../../../functions/control-plane/volumes/prune.ts';
import { awaitVolumeSnapshots, snapshotVolumes } from '../../../functions/control-plane/volumes/snapshots.ts';
import { HOUR, MINUTE } from '../../../shared/core/clock.ts';
import { aControlPlane } from './a-control-plane.ts';
import { A, B, C, D, NO_ANSWER, NOW, PAUSED, stepsOf } from './builders.ts';

const OLD = { id: 'vol-d', state: 'available', instanceId: D };
const unusedSince = (since) => ({ stateRecords: [{ about: 'unused-volumes', volumes: [{ id: OLD.id, since }] }] });
const SAVED = { volumes: [OLD], ...unusedSince(NOW - MINUTE) };
const after = (recovery) => ({ init: { state: 'done', recovery: { former: [], restored: { at: 0 }, ...recovery } } });
const copy = (changes) => ({ id: 'vol-copy', copyOf: 'vol-a', instanceId: D, state: 'available', ...changes });

// biome-ignore format: one row a case
it.each([
  ['is tagged while it is attached', { volumes: [{ id: 'vol-a', attachment: { instanceId: A } }] }, ['tag-volume vol-a']],
  ['is first noted as unused', { volumes: [OLD] }, ['save-state unused-volumes']],
  ['waits for a later snapshot', { volumes: [OLD], ...unusedSince(NOW + 1) }, []],
  ['goes after that snapshot', SAVED, ['delete-volume vol-d']],
  ['stays without a quorum', { ...SAVED, members: NO_ANSWER }, []],
  ['stays during a pause', { ...SAVED, ...PAUSED }, []],
  ['stays if a person has detached it from a member', { volumes: [{ ...OLD, instanceId: A }] }, []],
  ["stays if it is not known to be etcd's", { volumes: [{ ...OLD, instanceId: undefined }] }, []],
  ['is tagged if a recovery kept it', { volumes: [OLD], ...after({ keptVolumes: [OLD.id] }) }, ['tag-volume vol-d']],
  ['stays by that tag alone', { volumes: [{ ...OLD, hasKeepTag: true }] }, []],
  ['that is a copy stays for the machine that restores', { volumes: [copy()], ...after({ firstNode: D, restored: undefined }) }, []],
  ['that is a copy for another machine goes', { volumes: [copy()], ...after({ firstNode: A, restored: undefined }) }, ['delete-volume vol-copy']],
  ['that is a copy is detached after the restore', { volumes: [copy({ attachment: { state: 'attached' } })], ...after({ firstNode: D }) }, ['detach-volume vol-copy']],
])('a volume %s', (_what, changes, steps) => {
  expect(stepsOf(pruneVolumes(aControlPlane({}, changes)))).toEqual(steps);
});

const volumes = [A, B, C].map((instanceId) => ({ id: `vol-${instanceId.at(-1)}`, instanceId, address: instanceId }));
const RECOVERY = {
  startedAt: NOW - HOUR,
  former: [A, B, C],
  refused: [],
  voterLists: [[A, B, C]],
  volumes,
  firstNode: D,
};

/** Each volume's EBS snapshot has the given state, and a copy is attached for those that are completed. */
function recovering(states, { waited = MINUTE, ...changes } = {}) {
  const firstTriedAt = NOW - waited;
  const volumeSnapshots = volumes.flatMap(({ id }, at) => (states[at] ? { id, volumeId: id, state: states[at] } : []));
  return aControlPlane(
    {},
    {
      volumeSnapshots,
      volumes: volumeSnapshots.flatMap(({ id, state }) =>
        state === 'completed' ? copy({ copyOf: id, attachment: { state: 'attached' } }) : [],
      ),
      stateRecords: volumes.map(({ instanceId }) => ({
        about: 'volume-snapshot',
        instanceId,
        firstTriedAt,
        triedAt: firstTriedAt,
      })),
      ...changes,
    },
  );
}

// biome-ignore format: one row a case
it.each([
  ['goes on with a majority, and may lose nothing', ['completed', 'completed', 'pending'], {}, {}, false, false],
  ['waits for a majority', ['completed', 'pending', 'pending'], {}, {}, true, false],
  ['waits if a member of that majority is corrupt', ['completed', 'completed', 'pending'], {}, { refused: ['vol-a'] }, true, false],
  ['waits if a fourth voter may have been promoted', ['completed', 'completed', 'pending'], {}, { voterLists: [[A, B, C], [A, B, C, D]] }, true, false],
  ['gives up at the deadline', ['completed', 'pending', 'error'], { waited: HOUR }, {}, false, true],
  ['does not give up for a response that leaves snapshots out', ['completed'], { waited: HOUR }, {}, true, false],
  ['does not give up while EC2 does not answer', [], { waited: HOUR, volumeSnapshots: NO_ANSWER }, {}, true, false],
])('a recovery %s', (_what, states, changes, ofRecovery, isWaiting, mayLoseWrites) => {
  const [world, recovery] = [recovering(states, changes), { ...RECOVERY, ...ofRecovery }];

  expect(awaitVolumeSnapshots(world, recovery, D) !== undefined).toBe(isWaiting);
  expect(copiesFor(world, recovery).mayLoseWrites).toBe(mayLoseWrites);
});

it.each([
  [0, false],
  [1, true],
])('past the deadline, a machine with no copies after %i that failed may lose writes: %s', (failuresBefore, may) => {
  const joins = [{ id: D, record: { failuresBefore } }];
  const world = recovering(['completed', 'completed', 'completed'], { waited: HOUR, volumes: [], joins });

  expect(copiesFor(world, RECOVERY).mayLoseWrites).toBe(may);
});

it.each([
  ['completed', undefined],
  ['pending', A],
])(
  'a survivor whose upload keeps failing is tried again only while its EBS snapshot is not complete: %s',
  (state, next) => {
    const stateRecords = [{ about: 'survivor', instanceId: A, data: { revision: 30 }, failure: { count: 3 } }];

    expect(freshestUnsaved(recovering([state], { stateRecords }), RECOVERY)?.instanceId).toBe(next);
  },
);

it.each([
  [0, false],
  [1, true],
])('a machine with every copy, after %i that failed, may go on without a quorum: %s', (failuresBefore, may) => {
  const world = recovering(['completed', 'completed', 'completed'], { joins: [{ id: D, record: { failuresBefore } }] });

  expect(copiesFor(world, RECOVERY).mayLoseWrites).toBe(may);
});

it('gives a machine more time for a large database', () => {
  const timeFor = (databaseBytes) =>
    timeToRead(aControlPlane({}, { backups: { newest: { databaseBytes } } }), RECOVERY);

  expect([timeFor(2 ** 20), timeFor(2 ** 32)]).toEqual([0, 20 * MINUTE]);
});

it('spares the EBS snapshot of a kept volume that is gone', () => {
  const volumeSnapshots = ['vol-gone', OLD.id].map((volumeId) => ({ id: `of-${volumeId}`, volumeId }));
  const changes = {
    volumeSnapshots,
    volumes: [{ ...OLD, hasKeepTag: true }],
    ...after({ keptVolumes: ['vol-gone', OLD.id] }),
  };

  expect(stepsOf(pruneVolumes(aControlPlane({}, changes)))).toEqual(['delete-volume-snapshot of-vol-d']);
});

it("keeps an earlier recovery's volumes too, when a later one may have lost writes", () => {
  const earlier = [OLD, { id: 'vol-e', instanceId: 'i-e', attachment: { instanceId: 'i-e' } }];
  const waiting = { id: 'vol-f', instanceId: 'i-f', attachment: { instanceId: 'i-f' } };
  const world = aControlPlane({}, { snapshots: [], volumes: [...earlier, waiting] });
  const recovery = { ...RECOVERY, former: [A, B, C, 'i-e'], firstNode: 'i-g' };

  const { keptVolumes } = withOutcome(world, recovery, 'restored: older');

  expect(keptVolumes).toEqual(['vol-a', 'vol-b', 'vol-c', 'vol-d', 'vol-e']);
});

it('takes an EBS snapshot again after one has failed, and none for a restore that names a snapshot', () => {
  const world = recovering(['completed', 'error', 'completed']);
  const named = { ...RECOVERY, isRequested: true, snapshotId: 'older' };

  expect(stepsOf(snapshotVolumes(world, RECOVERY))).toEqual(['snapshot-volume vol-b']);
  expect(snapshotVolumes(world, named)).toBeUndefined();
});

const halted = (...ids) => ids.map((instanceId) => ({ about: 'survivor', instanceId, data: { revision: 30 } }));
const BUCKET = [
  { id: 'salvaged', revision: 30, takenAt: NOW },
  { id: 'newer', revision: 20, takenAt: NOW - 2 * HOUR },
  { id: 'older', revision: 10, takenAt: NOW - 3 * HOUR },
];
const NAMED = { isRequested: true, snapshotId: 'older' };

// biome-ignore format: one row a case
it.each([
  ['a quorum of copies', 'restored: vol-a,vol-b\nquorum\nrevision: 30', {}, [], undefined, false],
  ['one copy', 'restored: vol-a\nrevision: 25', {}, [], NOW - 2 * HOUR, true],
  ['an older snapshot', 'refused: newer\nrestored: older\nrevision: 10', {}, [], NOW - 3 * HOUR, true],
  ['one survivor', 'restored: salvaged\nrevision: 30', {}, [A], NOW - 2 * HOUR, true],
  ['the freshest of all the voters, once halted', 'restored: salvaged\nrevision: 30', {}, [A, B, C], undefined, false],
  ['a snapshot, with the voters forgotten', 'restored: newer\nrevision: 20', { voterLists: [] }, [], NOW - 2 * HOUR, true],
  ['a named snapshot, with what it replaced saved', 'restored: older\nrevision: 10', NAMED, [A, B, C], undefined, false],
  ['a named snapshot, after a total loss', 'restored: older\nrevision: 10', NAMED, [], undefined, true],
])('a restore from %s says what it may have lost, and keeps the volumes that hold it', (_what, output, changes, ids, since, isKept) => {
  const world = aControlPlane({}, { snapshots: BUCKET, stateRecords: halted(...ids) });

  const { restored, keptVolumes } = withOutcome(world, { ...RECOVERY, ...changes }, output);

  expect(restored.mayHaveLostSince).toBe(since);
  expect(keptVolumes).toEqual(isKept ? ['vol-a', 'vol-b', 'vol-c'] : undefined);
});
