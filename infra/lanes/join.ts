import { Stack } from 'aws-cdk-lib';
import { allow, commandGrants, imageGrants, lifecycleGrants } from '../permissions.ts';
import type { LaneSetup } from './lane-config.ts';

export const join: LaneSetup = (on) => ({
  variables: {
    MUSTER_STACK_ID: Stack.of(on.scope).stackId,
    MUSTER_PREPARE_DOCUMENT: on.documents.prepare,
    MUSTER_JOIN_DOCUMENT: on.documents.join,
  },
  grants: [
    ...lifecycleGrants(on, 'worker', ['SuspendProcesses', 'TerminateInstanceInAutoScalingGroup']),
    ...commandGrants(on, 'worker', ['prepare', 'join']),
    ...imageGrants(on, 'worker'),
    allow('*', 'autoscaling:DescribeWarmPool'),
  ],
});
