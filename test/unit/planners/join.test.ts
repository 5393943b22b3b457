import { expect, it } from 'vitest';
import { planJoin } from '../../../functions/join/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { hashOf, kubeletObjects } from '../../../shared/nodes/kubeadm/cluster-objects.ts';
import { A, aClusterState, aGroup, aNode, anInstance, NO_ANSWER, NO_JOINS, NOW, SPEC, stepsOf } from './builders.ts';

const instance = anInstance(A, 'general', { state: 'Pending:Wait' });
const RECORD = { kind: 'join', instanceId: A, role: 'worker', group: 'general', heartbeatAt: NOW, timeline: [] };

const WAITING = { record: { ...RECORD, attempt: { number: 1 } } };
const atStep = (attempt, changes = {}) => ({
  record: { ...RECORD, deadline: NOW + MINUTE, attempt: { number: 1, ...attempt }, ...changes },
});
const KUBEADM_DONE = { recipient: 'key', hasRunKubeadm: true };
const PREPARED = { invocation: { status: 'succeeded', detail: 'Success', output: 'recipient: key' } };
const FAILED = { invocation: { status: 'failed', detail: 'Failed', output: '' } };

function plan(join, changes = {}) {
  const cluster = aClusterState([aGroup('general', [instance])]);
  const configured = [{ name: 'kubelet-config', hash: hashOf(cluster, kubeletObjects(SPEC)) }];
  const network = { network: { applied: 'yes' }, isAnyNodeReady: true };
  const joins = [{ id: A, instance, isAgentOnline: true, ...join }];
  return planJoin({ ...cluster, ...NO_JOINS, ...network, configured, staleWorkers: [], joins, ...changes });
}

it.each([
  ['is recorded, admitted and prepared in one pass', {}, {}, [`send-prepare ${A}`]],
  ['is only recorded while its SSM agent is offline', { isAgentOnline: false }, {}, [`record ${A}`]],
  ['is only recorded while its turn has not come', {}, { network: undefined }, [`record ${A}`]],
  ['waits for the first control-plane node', WAITING, { init: undefined }, ['wait cluster-not-initialised']],
  ['waits for the network', WAITING, { network: undefined }, ['wait network-not-applied']],
  ['waits for kubelet-config', WAITING, { configured: [] }, ['wait configuration-pending']],
  [
    'backs off after three failed joins',
    WAITING,
    { unresolvedFailures: [{ group: 'general', at: NOW, inARow: 3 }] },
    ['wait join-backoff'],
  ],
  [
    'is let go when its group no longer wants it',
    WAITING,
    { groups: [aGroup('general', [instance], { desired: 0 })] },
    [`release-hook ${A}`],
  ],
  [
    'waits for its SSM agent',
    { ...atStep({}, { lateAgent: 'offline' }), isAgentOnline: false },
    {},
    ['wait agent-offline'],
  ],
  ['is prepared', atStep({}), {}, [`send-prepare ${A}`]],
  ['is sent kubeadm once it is prepared', atStep({ recipient: 'key' }), {}, [`send-join ${A}`]],
  [
    'is sent kubeadm by the pass that sees it prepared',
    { ...atStep({ commandId: 'c' }), ...PREPARED },
    {},
    [`send-join ${A}`],
  ],
  [
    'is sent kubeadm a pass later on a second attempt',
    { ...atStep({ number: 2, commandId: 'c' }), ...PREPARED },
    {},
    [`record ${A}`],
  ],
  [
    'is not sent kubeadm while tokens cannot be listed',
    atStep({ recipient: 'key' }),
    { tokens: NO_ANSWER },
    ['wait source-unknown'],
  ],
  [
    'waits for its Node to be Ready',
    { ...atStep(KUBEADM_DONE), node: aNode(instance, { isReady: false }) },
    {},
    ['wait node-not-ready'],
  ],
  [
    'enters service when its Node is Ready',
    { ...atStep(KUBEADM_DONE), node: aNode(instance) },
    {},
    [`continue-launch ${A}`],
  ],
  ['is abandoned once its join has failed', atStep({}, { failure: 'why' }), {}, [`abandon-launch ${A}`]],
])('a launching worker %s', (_policy, join, changes, steps) => {
  expect(stepsOf(plan(join, changes))).toEqual(steps);
});

it.each([
  ['is tried again after a failed script', { ...atStep({ commandId: 'c' }), ...FAILED }, /trying again/],
  [
    'fails with its third attempt',
    { ...atStep({ number: 3, commandId: 'c' }), ...FAILED },
    /giving up: prepare failed on attempt 3/,
  ],
  ['fails at its deadline', atStep(KUBEADM_DONE, { deadline: NOW }), /giving up: it did not join within 10m/],
  [
    "fails when a Node of its name is another machine's",
    { ...atStep({}), node: aNode(instance, { providerId: 'other' }) },
    /giving up: a Node named/,
  ],
])('a join %s', (_policy, join, entry) => {
  expect(plan(join).actions.map(({ record }) => record.timeline.at(-1).text)).toEqual([expect.stringMatching(entry)]);
});
