import { expect, it } from 'vitest';
import { whyUnready, withReadiness } from '../../../functions/addons/objects/readiness.ts';

const GROUPS = { Deployment: 'apps', DaemonSet: 'apps', StatefulSet: 'apps', Job: 'batch', Issuer: 'cert-manager.io' };
const reference = (kind, group = GROUPS[kind]) => ({ apiVersion: `${group}/v1`, kind });
const condition = (type, status) => ({ conditions: [{ type, status }] });
const ROLLED_OUT = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2 };
const daemons = (numberAvailable) => ({ observedGeneration: 2, desiredNumberScheduled: 100, numberAvailable });

it.each([
  ['Deployment', ROLLED_OUT, undefined],
  ['Deployment', { ...ROLLED_OUT, observedGeneration: 1 }, 'has not begun to roll out'],
  ['Deployment', { ...ROLLED_OUT, availableReplicas: 1 }, 'has 1 of 2 pods available'],
  ['Deployment', { ...ROLLED_OUT, replicas: 3 }, 'still has old pods'],
  ['Deployment', null, 'is missing'],
  ['StatefulSet', { ...ROLLED_OUT, updatedReplicas: 0 }, undefined],
  ['DaemonSet', daemons(90), undefined],
  ['DaemonSet', daemons(89), 'has 89 of 90 pods available'],
  ['Job', {}, 'is not Complete'],
  ['Job', condition('Complete', 'True'), undefined],
  ['Job', null, undefined],
  ['Issuer', condition('Ready', 'False'), 'is not Ready'],
  ['Issuer', {}, undefined],
])('a %s with the status %j: %s', (kind, status, why) => {
  const live = status ? { kind, metadata: { generation: 2 }, spec: { replicas: 2 }, status } : undefined;

  expect(whyUnready(reference(kind), live)).toBe(why);
});

it('only what can be unready is read, workloads first', () => {
  const objects = [
    reference('CustomResourceDefinition', 'apiextensions.k8s.io'),
    reference('Role', 'rbac.authorization.k8s.io'),
    reference('CronJob', 'batch'),
    reference('Cluster', 'cluster.x-k8s.io'),
    reference('Deployment'),
  ];

  expect(withReadiness(objects).map(({ kind }) => kind)).toEqual(['Deployment', 'CustomResourceDefinition', 'Cluster']);
});
