/** The calls to Auto Scaling that only a stack's creation and deletion need. */
import {
  AutoScalingClient,
  DescribeScalingActivitiesCommand,
  ResumeProcessesCommand,
} from '@aws-sdk/client-auto-scaling';
import type { Group } from '../../shared/clients/aws/auto-scaling.ts';
import { type Aws, senderFor } from '../../shared/clients/aws/aws.ts';

export async function resumeTermination(aws: Aws, { awsName }: Group): Promise<void> {
  const command = new ResumeProcessesCommand({ AutoScalingGroupName: awsName, ScalingProcesses: ['Terminate'] });
  await senderFor(aws, AutoScalingClient)(command);
}

/** Why the group's latest activity failed (a quota, no image, no capacity). No hook fires for such a launch. */
export async function launchFailure(aws: Aws, awsName: string): Promise<string | undefined> {
  const command = new DescribeScalingActivitiesCommand({ AutoScalingGroupName: awsName, MaxRecords: 1 });
  const { Activities = [] } = await senderFor(aws, AutoScalingClient)(command);
  return Activities.find(({ StatusCode }) => StatusCode === 'Failed')?.StatusMessage;
}
