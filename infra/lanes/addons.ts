import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import { Stack } from 'aws-cdk-lib';
import { JOB_TIMEOUT, JOBS_AT_ONCE } from '../../shared/controller/addon-jobs.ts';
import { readStack, tableGrant } from '../permissions.ts';
import type { LaneSetup } from './lane-config.ts';

export const addons: LaneSetup = ({ scope, store }) => ({
  variables: { MUSTER_STACK_ID: Stack.of(scope).stackId },
  grants: [tableGrant(store, 'DeleteItem'), readStack(scope)],
  wakes: ['join'],
  jobs: { atOnce: JOBS_AT_ONCE, timeout: JOB_TIMEOUT },
  overrides: { layers: [new KubectlV34Layer(scope, 'Helm')], memorySize: 1024 },
});
