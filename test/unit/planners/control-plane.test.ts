import { expect, it } from 'vitest';
import { planControlPlane } from '../../../functions/control-plane/plan.ts';
import { nextToRemove } from '../../../functions/control-plane/scaling/node-to-remove.ts';
import { DAY, HOUR } from '../../../shared/core/clock.ts';
import { aControlPlane } from './a-control-plane.ts';
import { A, B, C, D, NO_ANSWER, NOW, PAUSED, stepsOf } from './builders.ts';

const REQUESTED = { request: {} };
const snapshotTaken = (purpose) => ({ record: { about: 'snapshot', purpose, at: NOW } });
const SILENT = { member: { isHealthy: false, isAnswering: false } };
const TERMINATED = { machine: { state: 'terminated' } };
const NO_QUORUM = { members: NO_ANSWER };
const unhealthy = (instanceId) => ({
  node: { isReady: false },
  record: { about: 'sickness', sign: 'node', instanceId, since: NOW - HOUR },
});

it.each([
  ['leaves three healthy nodes alone', {}, {}, []],
  ['takes a snapshot before a replacement', { [A]: REQUESTED }, {}, [`ask-for-snapshot ${A}`]],
  [
    'then launches the successor first',
    { [A]: { ...REQUESTED, ...snapshotTaken(`before replacing ${A} (on request)`) } },
    {},
    ['resize control-plane'],
  ],
  [
    'terminates the old node once the successor serves',
    { [A]: { request: { isCommitted: true }, ...snapshotTaken(`before removing ${A}`) }, [D]: {} },
    {},
    [`terminate ${A}`],
  ],
  ['replaces nothing during a pause', { [A]: REQUESTED }, PAUSED, ['wait paused']],
  [
    'replaces nothing while another node fails the preflight',
    { [A]: REQUESTED },
    { readyApis: [A, B] },
    [`warn ${A}`, 'wait preflight-failed'],
  ],
  [
    'only waits for a member that is silent while its machine runs',
    { [A]: { ...SILENT, record: { about: 'sickness', sign: 'member', instanceId: A, since: 0 } } },
    {},
    ['wait partition'],
  ],
  ['restores nothing while a majority may be alive', {}, NO_QUORUM, ['wait partition']],
  [
    'restores when EC2 confirms that a majority is terminated',
    { [A]: TERMINATED, [B]: TERMINATED },
    NO_QUORUM,
    ['begin-recovery cluster'],
  ],
  ['never runs init again when the init record is lost', {}, { init: undefined }, ['restore-init-record cluster']],
  [
    'puts back a target that was deregistered',
    {},
    { targets: [A, B].map((address) => ({ address, state: 'healthy' })) },
    [`register-target ${C}`],
  ],
])('the control-plane planner %s', (_policy, nodes, changes, steps) => {
  expect(stepsOf(planControlPlane(aControlPlane(nodes, changes)))).toEqual(steps);
});

it.each([
  ['the oldest, among equals', {}, A],
  ['one in the fullest zone before an older one', { [C]: { instance: { zone: 'zone-b' } } }, B],
  ['an outdated one before that', { [B]: { instance: { zone: 'zone-a' } }, [C]: { node: { version: '1.33.0' } } }, C],
  ['one whose certificates expire within a month before an older one', { [B]: { voter: { expiresAt: NOW + DAY } } }, B],
  ['one that was asked for before an outdated one', { [A]: { node: { version: '1.33.0' } }, [C]: REQUESTED }, C],
  ['an unhealthy one before all others', { [A]: REQUESTED, [B]: unhealthy(B) }, B],
])('the next control-plane node to remove is %s', (_policy, nodes, id) => {
  expect(nextToRemove(aControlPlane(nodes)).id).toBe(id);
});
