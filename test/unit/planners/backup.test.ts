import { expect, it } from 'vitest';
import { planBackup } from '../../../functions/backup/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { aClusterState, NO_ANSWER, NOW, stepsOf } from './builders.ts';

const member = (name, changes = {}) => ({ name, isHealthy: true, isLeader: false, alarms: [], ...changes });
const failure = (count, at) => ({ state: { failure: { count, at, message: '' } } });

function plan(changes) {
  const { init } = aClusterState([]);
  return planBackup({ now: NOW, interval: 15 * MINUTE, init, state: {}, requests: [], ...changes });
}

it.each([
  ['does nothing between snapshots', {}, []],
  ['takes a snapshot that is due', { members: [member('a')] }, ['take-snapshot backups']],
  ['backs off after a failure', failure(1, NOW), ['wait backup-failed']],
  [
    'ends the backoff for a new request',
    { ...failure(1, NOW - 1), requests: [{ at: NOW }], members: [member('a')] },
    ['take-snapshot backups'],
  ],
  ['prunes after a snapshot', { stored: { snapshots: [] } }, ['prune-snapshots backups']],
  ['prunes nothing while the bucket does not answer', { stored: NO_ANSWER }, ['wait source-unknown']],
])('the backup planner %s', (_policy, changes, steps) => {
  expect(stepsOf(plan(changes))).toEqual(steps);
});

it.each([
  ['a follower before the leader', [member('a', { isLeader: true }), member('b')], 0, 'b'],
  ['the next member after a failure', [member('a', { isLeader: true }), member('b')], 1, 'a'],
  [
    'no learner and no unhealthy member',
    [member('a', { isLearner: true }), member('b', { isHealthy: false })],
    0,
    undefined,
  ],
  ['no member while one reports CORRUPT', [member('a'), member('b', { alarms: ['CORRUPT'] })], 0, undefined],
])('a snapshot is taken from %s', (_policy, members, failures, name) => {
  expect(plan({ members, ...failure(failures, 0) }).actions.map(({ source }) => source.name)).toEqual([name]);
});
