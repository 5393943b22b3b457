import { expect, it } from 'vitest';
import { planLeave } from '../../../functions/leave/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { CHANGES_ANNOTATION } from '../../../shared/nodes/drain/cordon.ts';
import { EXCLUSION_LABEL } from '../../../shared/spec/labels.ts';
import {
  A,
  aClusterState,
  aGroup,
  aNode,
  anInstance,
  aPod,
  NO_ANSWER,
  NO_TERMINATIONS,
  NOW,
  PAUSED,
  stepsOf,
} from './builders.ts';

const instance = anInstance(A, 'general', { state: 'Terminating:Wait' });
const aCordonedNode = (changes = {}) =>
  aNode(instance, {
    isCordoned: true,
    labels: { [EXCLUSION_LABEL]: '' },
    annotations: { [CHANGES_ANNOTATION]: '' },
    ...changes,
  });

/** Its waits are in its timeline already, so that a plan holds nothing but the next step. */
const aRecord = (changes = {}) => ({
  kind: 'leave',
  instanceId: A,
  role: 'worker',
  group: 'general',
  heartbeatAt: NOW,
  timeline: [],
  terminatingSince: NOW - 20 * MINUTE,
  drain: { startedAt: NOW - MINUTE, deadline: NOW + 10 * MINUTE },
  announced: ['disruption-budget', 'do-not-disrupt', 'paused', 'volumes-attached'],
  ...changes,
});
const OVERDUE = { record: aRecord({ drain: { startedAt: NOW - 15 * MINUTE, deadline: NOW } }) };
const DRAINED = { record: aRecord({ isDrained: true, drainedAt: NOW }) };
const RELEASED = { record: aRecord({ isDrained: true, isReleased: true }), pods: [] };
const budget = (allowed) => ({
  budgets: [{ namespace: 'shop', name: 'all', selector: [], allowed, desired: 1, expected: 2 }],
});

function plan(termination, changes = {}) {
  const draining = { record: aRecord(), machine: { state: 'running' }, node: aCordonedNode(), pods: [aPod('web')] };
  const terminations = [{ id: A, group: 'general', instance, ...draining, ...termination }];
  const cluster = aClusterState([aGroup('general', [instance])]);
  return planLeave({ ...cluster, ...NO_TERMINATIONS, role: 'worker', registrations: [], terminations, ...changes });
}

it.each([
  ['is cordoned before any eviction', { node: aNode(instance) }, {}, [`cordon ${A}`]],
  ['has its pods evicted', {}, {}, [`evict ${A} shop/web`, 'wait pods-terminating']],
  [
    'has as many pods evicted as their budget allows',
    { pods: [aPod('web'), aPod('db')] },
    budget(1),
    [`evict ${A} shop/web`, 'wait disruption-budget'],
  ],
  [
    'keeps its critical pods until the others have gone',
    { pods: [aPod('dns', { isCritical: true }), aPod('web')] },
    {},
    [`evict ${A} shop/web`, 'wait pods-terminating'],
  ],
  [
    'keeps a pod that asks not to be disrupted',
    { pods: [aPod('job', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } })] },
    {},
    ['wait do-not-disrupt'],
  ],
  [
    "does not wait for a DaemonSet's pod",
    { pods: [aPod('agent', { belongsToNode: true })] },
    {},
    [`record-events ${A} Drained`],
  ],
  ['is not taken for empty while its pods cannot be listed', { pods: NO_ANSWER }, {}, ['wait source-unknown']],
  [
    'waits for its volumes to detach',
    { ...DRAINED, pods: [], node: aCordonedNode({ volumes: ['v'] }) },
    {},
    ['wait volumes-attached'],
  ],
  [
    'is let go once it is drained',
    { record: { ...DRAINED.record, announced: [] }, pods: [] },
    {},
    [`continue-termination ${A}`],
  ],
  ['keeps its Node until EC2 confirms the termination', RELEASED, {}, ['wait machine-not-terminated']],
  ['loses its Node after that', { ...RELEASED, machine: { state: 'terminated' } }, {}, [`delete-node ${A}`]],
])('a terminating worker %s', (_policy, termination, changes, steps) => {
  expect(stepsOf(plan(termination, changes))).toEqual(steps);
});

it.each([
  ['is deleted at the deadline', {}, true],
  ['is not deleted during a pause', PAUSED, false],
])('a pod that its budget holds %s', (_policy, changes, isDeleted) => {
  const steps = stepsOf(plan(OVERDUE, { ...budget(0), ...changes }));

  expect(steps.includes(`record-events ${A} DeletingPod`)).toBe(isDeleted);
});
