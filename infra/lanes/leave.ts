import { Stack } from 'aws-cdk-lib';
import { allow, fleetGrants } from '../permissions.ts';
import type { Wire } from './lane-config.ts';

const TARGET_READS = ['DescribeTargetGroups', 'DescribeTags', 'DescribeTargetHealth'];

export const leave: Wire = (on) => ({
  variables: { MUSTER_STACK_ID: Stack.of(on.scope).stackId },
  grants: [
    ...fleetGrants(on, 'worker', []),
    allow('*', ...TARGET_READS.map((action) => `elasticloadbalancing:${action}`)),
  ],
  wakes: ['reconcile'],
});
