import { Duration, Stack } from 'aws-cdk-lib';
import * as events from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type * as sqs from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { chunks } from '../../shared/clients/aws/aws.ts';
import { type Hook, hookName, LANES, type LaneName, type Role } from '../../shared/core/names.ts';
import type { ScriptName } from '../ssm-documents.ts';

const TARGETS_PER_RULE = 5;

/** Events only make a lane look sooner. The schedule alone would get the same work done. */
export function addRules(
  scope: Construct,
  cluster: string,
  documents: Readonly<Record<ScriptName, string>>,
  queues: Readonly<Record<LaneName, sqs.IQueue>>,
): void {
  function wake(id: string, lanes: readonly LaneName[], props: events.RuleProps): void {
    for (const [index, some] of chunks(lanes, TARGETS_PER_RULE).entries()) {
      const targets = some.map((lane) => new SqsQueue(queues[lane]));
      new events.Rule(scope, `${id}${index || ''}`, { ...props, targets });
    }
  }
  const hooks = (role: Role, ...which: Hook[]): events.RuleProps => ({
    eventPattern: {
      source: ['aws.autoscaling'],
      detailType: which.map((hook) => `EC2 Instance-${hook} Lifecycle Action`),
      detail: { LifecycleHookName: which.map((hook) => hookName(cluster, role, hook)) },
    },
  });

  wake('Schedule', LANES, { schedule: events.Schedule.rate(Duration.minutes(1)) });
  wake('WorkerLaunch', ['join'], hooks('worker', 'launch'));
  wake('WorkerTerminate', ['leave'], hooks('worker', 'terminate'));
  wake('ControlPlaneHooks', ['control-plane'], hooks('control-plane', 'launch', 'terminate'));
  wake('ScriptEnded', ['join', 'control-plane'], {
    eventPattern: {
      source: ['aws.ssm'],
      detailType: ['EC2 Command Invocation Status-change Notification'],
      detail: { 'document-name': Object.values(documents), status: ['Success', 'Failed', 'TimedOut', 'Cancelled'] },
    },
  });
  wake('InstanceTerminated', ['leave', 'control-plane'], {
    eventPattern: {
      source: ['aws.ec2'],
      detailType: ['EC2 Instance State-change Notification'],
      detail: { state: ['terminated'] },
    },
  });
  wake('StackChanged', LANES, {
    eventPattern: {
      source: ['aws.cloudformation'],
      detailType: ['CloudFormation Stack Status Change'],
      resources: [Stack.of(scope).stackId],
    },
  });
}
