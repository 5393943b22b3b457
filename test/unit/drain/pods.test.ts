import { expect, it } from 'vitest';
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
