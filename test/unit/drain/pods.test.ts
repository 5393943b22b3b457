import { expect, it } from 'vitest';
import { budgetsCovering } from '../../../shared/nodes/drain/pods/budgets.ts';
import { mustLeave } from '../../../shared/nodes/drain/pods/pods.ts';

it.each([
  [{ phase: 'Running' }, true],
  [{ phase: 'Running', belongsToNode: true }, false],
  [{ phase: 'Succeeded' }, false],
  [{ phase: 'Failed' }, false],
  [{ phase: 'Failed', isTerminating: true }, true],
])('a drain waits for a pod that is %j: %s', (pod, waits) => {
  expect(mustLeave({ belongsToNode: false, isTerminating: false, ...pod })).toBe(waits);
});

it.each([
  [[], 1],
  [undefined, 0],
  [['app In web'], 1],
  [['app In db'], 0],
  [['app In db web'], 1],
  [['app NotIn db'], 1],
  [['tier Exists', 'app In web'], 1],
  [['app In web', 'tier In back'], 0],
])('a budget that selects %j covers a front pod of the app web %i times, and only in its namespace', (terms, times) => {
  const selector = terms
    ?.map((term) => term.split(' '))
    .map(([key, operator, ...values]) => ({ key, operator, values }));
  const budgets = ['shop', 'other'].map((namespace) => ({ namespace, selector }));
  expect(budgetsCovering(budgets, { namespace: 'shop', labels: { app: 'web', tier: 'front' } })).toHaveLength(times);
});
