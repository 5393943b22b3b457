import { expect, it } from 'vitest';
import { planAddons } from '../../../functions/addons/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { contentHash } from '../../../shared/core/documents.ts';
import { NOW, PAUSED, SPEC, stepsOf } from './builders.ts';

const NETWORK = { release: 'cilium', applied: contentHash(SPEC.network) };
const inventory = (name) => ({ name, releases: [], objects: [] });
const declaring = (...names) => ({ names, declarations: names.map((name) => ({ ...inventory(name), hash: 'new' })) });
const recording = (record) => ({ records: [NETWORK, { release: 'web', ...record }] });
const failedAt = (at) => recording({ failure: { hash: 'new', count: 1, since: at, at, message: '' } });

const OPERATOR = { ...inventory('operator'), hash: 'new' };
/** The add-on web depends on the operator, which is applied. */
const DEPENDING = {
  names: ['web', 'operator'],
  declarations: [{ ...inventory('web'), hash: 'new', dependsOn: ['operator'] }, OPERATOR],
  records: [NETWORK, { release: 'operator', applied: 'new' }],
  inventorySecrets: [{ name: 'operator', applied: 'new', isOfThisStack: true }],
};
const inShop = (name) => ({ ...inventory(name), hash: 'new', stack: 'Shop' });

const AT_REST = {
  ...declaring(),
  now: NOW,
  network: SPEC.network,
  records: [NETWORK],
  runningMinor: 33,
  pauses: [],
  stackStatus: 'UPDATE_COMPLETE',
  isApiReady: true,
  inventories: [],
  inventorySecrets: [],
  jobs: [],
  dropped: [],
  otherStacks: {},
  unready: {},
  requests: [],
  missingFromNetwork: [],
};

it.each([
  ['does nothing when all is applied', {}, []],
  ['installs the network before all else', { ...declaring('web'), records: [] }, ['install-chart cilium']],
  ["puts back the network's deleted objects", { missingFromNetwork: ['DaemonSet'] }, ['install-chart cilium']],
  ['applies add-ons in their order', declaring('web', 'db'), ['apply-addon web', 'wait addon-pending']],
  ['removes an add-on that was dropped', { inventories: [inventory('old')] }, ['remove-addon old']],
  ['changes nothing during a pause', { ...declaring('web'), ...PAUSED }, ['wait paused']],
  ['changes nothing while the API is not ready', { ...declaring('web'), isApiReady: false }, ['wait api-not-ready']],
  [
    'upgrades an add-on only when the stack has finished updating',
    { ...declaring('web'), ...recording({ applied: 'old' }), stackStatus: 'UPDATE_IN_PROGRESS' },
    ['wait stack-updating'],
  ],
  ['backs off after a failure', { ...declaring('web'), ...failedAt(NOW) }, ['wait addon-backoff']],
  ['tries again after the backoff', { ...declaring('web'), ...failedAt(NOW - MINUTE) }, ['apply-addon web']],
  [
    'starts no second job for an add-on',
    { ...declaring('web'), jobs: [{ name: 'web', startedAt: NOW, sentAt: NOW }] },
    ['wait addon-pending'],
  ],
  ['applies a dependency first', { ...DEPENDING, records: [NETWORK] }, ['apply-addon operator', 'wait addon-pending']],
  ['waits for a dependency to be ready', { ...DEPENDING, unready: { operator: 'Job' } }, ['wait addon-dependency']],
  ['applies an add-on whose dependency is ready', DEPENDING, ['apply-addon web']],
  [
    "applies other stacks' add-ons in no order",
    { names: ['a', 'b'], declarations: [inShop('a'), inShop('b')] },
    ['apply-addon a', 'apply-addon b'],
  ],
  ["keeps another stack's add-on whose declaration is only missing", { inventories: [inShop('a')] }, []],
  [
    "removes an add-on that another stack dropped, also while the cluster's stack updates",
    { inventories: [inShop('a')], dropped: [inShop('a')], stackStatus: 'UPDATE_IN_PROGRESS' },
    ['remove-addon a'],
  ],
])('the add-ons planner %s', (_policy, changes, steps) => {
  expect(stepsOf(planAddons({ ...AT_REST, ...changes }))).toEqual(steps);
});
