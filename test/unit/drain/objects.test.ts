import { expect, it } from 'vitest';
import { toBudget, toPod, toReadyEndpoints, toVolumeName } from '../../../shared/clients/kubernetes/convert.ts';
import { mustLeave } from '../../../shared/nodes/drain/pods/pods.ts';
import { toleratesForever } from '../../../shared/nodes/state/tolerations.ts';

const controlledBy = (kind) => ({ ownerReferences: [{ kind, name: 'a', controller: true }] });

it.each([
  ['a DaemonSet', controlledBy('DaemonSet'), false],
  ['a file on the node', { annotations: { 'kubernetes.io/config.mirror': 'a' } }, false],
  ['a Job', controlledBy('Job'), true],
  ['nothing', {}, true],
])('a running pod of %s is told apart', (_, metadata, leaves) => {
  expect(mustLeave(toPod({ metadata, status: { phase: 'Running' } }))).toBe(leaves);
});

it.each([
  [[{ operator: 'Exists' }], true],
  [[{ key: 'only', value: 'batch' }], true],
  [[{ key: 'only', operator: 'Exists', effect: 'NoExecute' }], true],
  [[{ key: 'only', operator: 'Exists', effect: 'NoSchedule' }], false],
  [[{ key: 'only', value: 'web' }], false],
  [[{ key: 'other', operator: 'Exists' }], false],
  [[{ key: 'only', operator: 'Exists', tolerationSeconds: 60 }, { operator: 'Exists' }], false],
])('the tolerations %j keep a pod under only=batch:NoExecute: %s', (tolerations, keeps) => {
  const taint = { key: 'only', value: 'batch', effect: 'NoExecute' };
  expect(toleratesForever(toPod({ spec: { tolerations } }), taint)).toBe(keeps);
});

it("counts an ephemeral volume among a pod's claims", () => {
  const volumes = [
    { name: 'a', persistentVolumeClaim: { claimName: 'data' } },
    { name: 'b', ephemeral: {} },
    { name: 'c', emptyDir: {} },
  ];
  expect(toPod({ metadata: { name: 'db' }, spec: { volumes } }).claims).toEqual(['data', 'db-b']);
});

it('names a built-in EBS volume as its driver does', () => {
  const spec = { awsElasticBlockStore: { volumeID: 'aws://us-east-1a/vol-1' } };
  expect(toVolumeName({ spec })).toBe('kubernetes.io/csi/ebs.csi.aws.com^vol-1');
});

it('allows nothing under a budget whose status is behind its spec', () => {
  const status = { observedGeneration: 1, disruptionsAllowed: 3 };
  expect([1, 2].map((generation) => toBudget({ metadata: { generation }, status }).allowed)).toEqual([3, 0]);
});

it('leaves out the endpoints that are not ready', () => {
  const endpoints = [true, false, undefined].map((ready) => ({
    targetRef: { uid: `${ready}` },
    conditions: { ready },
  }));
  expect(toReadyEndpoints({ endpoints }).map(({ podUid }) => podUid)).toEqual(['true', 'undefined']);
});
