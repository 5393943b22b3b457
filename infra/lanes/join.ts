import { Stack } from 'aws-cdk-lib';
import { allow, commandGrants, fleetGrants, imageGrants } from '../permissions.ts';
import type { Wire } from './lane-config.ts';

export const join: Wire = (on) => ({
  variables: {
    MUSTER_STACK_ID: Stack.of(on.scope).stackId,
    MUSTER_PREPARE_DOCUMENT: on.documents.prepare,
    MUSTER_JOIN_DOCUMENT: on.documents.join,
  },
  grants: [
    ...fleetGrants(on, 'worker', ['SuspendProcesses', 'TerminateInstanceInAutoScalingGroup']),
    ...commandGrants(on, 'worker', ['prepare', 'join']),
    ...imageGrants(on, 'worker'),
    allow('*', 'autoscaling:DescribeWarmPool'),
  ],
});
