import { Stack } from 'aws-cdk-lib';
import { allow, lifecycleGrants } from '../permissions.ts';
import type { LaneSetup } from './lane-config.ts';

const TARGET_READS = ['DescribeTargetGroups', 'DescribeTags', 'DescribeTargetHealth'];

export const leave: LaneSetup = (on) => ({
  variables: { MUSTER_STACK_ID: Stack.of(on.scope).stackId },
  grants: [
    ...lifecycleGrants(on, 'worker', []),
    allow('*', ...TARGET_READS.map((action) => `elasticloadbalancing:${action}`)),
  ],
  wakes: ['reconcile'],
});
