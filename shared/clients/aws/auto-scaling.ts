import {
  AttachInstancesCommand,
  AutoScalingClient,
  type AutoScalingGroup,
  CompleteLifecycleActionCommand,
  DescribeAutoScalingGroupsCommand,
  DescribeScalingActivitiesCommand,
  DescribeWarmPoolCommand,
  EnterStandbyCommand,
  ExecutePolicyCommand,
  ExitStandbyCommand,
  type Instance as GroupInstance,
  type LaunchTemplateSpecification,
  type LifecycleState,
  PutScalingPolicyCommand,
  RecordLifecycleActionHeartbeatCommand,
  SetDesiredCapacityCommand,
  SetInstanceProtectionCommand,
  SuspendProcessesCommand,
  TerminateInstanceInAutoScalingGroupCommand,
  UpdateAutoScalingGroupCommand,
} from '@aws-sdk/client-auto-scaling';
import { describeError, isErrorNamed } from '../../core/errors.ts';
import { type Hook, hookName, IMAGE_TAG, type Role, TAGS } from '../../core/names.ts';
import { type Aws, allPages, senderFor } from './aws.ts';
import { configurationOf, type GroupConfiguration } from './group-configuration.ts';

export interface Instance {
  readonly id: string;
  readonly role: Role;
  readonly group: string;
  readonly awsGroup: string;
  readonly state: LifecycleState;
  readonly zone: string;
  readonly type: string;
  readonly isProtected: boolean;
  /** It was launched from the version of the launch template that its group has now. */
  readonly hasLatestTemplate: boolean;
}

export interface Group {
  readonly name: string;
  readonly awsName: string;
  readonly role: Role;
  readonly minSize: number;
  readonly maxSize: number;
  readonly desired: number;
  readonly imageId?: string;
  readonly zones: readonly string[];
  readonly subnetIds?: readonly string[];
  readonly suspended: readonly string[];
  readonly targetGroupArns: readonly string[];
  readonly hasWarmPool: boolean;
  readonly configuration?: GroupConfiguration;
  readonly instances: readonly Instance[];
}

export interface Activity {
  readonly cause: string;
  readonly isLaunch: boolean;
  /** Auto Scaling's own words, if it failed. */
  readonly failure?: string;
}

export type HookResult = 'CONTINUE' | 'ABANDON';

export interface AutoScaling {
  groups(cluster: string): Promise<Group[]>;
  /** The instances of its warm pool, which a group does not list. */
  warmPool(group: Group): Promise<Instance[]>;
  /** The latest hundred, newest first. */
  activities(group: Group): Promise<Activity[]>;
  /** Both hook calls answer whether the hook was still waiting. One that is over is not an error. */
  heartbeat(cluster: string, instance: Instance, hook: Hook): Promise<boolean>;
  complete(cluster: string, instance: Instance, hook: Hook, result: HookResult): Promise<boolean>;
  resize(group: Group, desired: number): Promise<void>;
  /** Takes one off whatever the desired capacity is by then, unless it is at the minimum. */
  decrement(awsName: string): Promise<void>;
  /** Adds one likewise, unless it is at the maximum. */
  increment(awsName: string): Promise<void>;
  protect(instance: Instance, isProtected: boolean): Promise<void>;
  suspend(group: Group, processes: readonly string[]): Promise<void>;
  /** Puts it on Standby at the same desired capacity, so its group launches another. Only one in service moves. */
  enterStandby(instance: Instance): Promise<void>;
  /** Takes it off Standby, which raises the desired capacity by one. */
  exitStandby(instance: Instance): Promise<void>;
  /** Raises the desired capacity by one. Only a machine that runs can be attached. */
  attach(group: Group, id: string): Promise<void>;
  setMinimum(group: Group, minSize: number): Promise<void>;
  /** A desired capacity above it is lowered with it. */
  setMaximum(group: Group, maxSize: number): Promise<void>;
  terminate(instance: Instance, options: { shrink: boolean }): Promise<void>;
}

const DECREMENT_POLICY = 'muster-decrement';
const INCREMENT_POLICY = 'muster-increment';

export function connectAutoScaling(aws: Aws): AutoScaling {
  const send = senderFor(aws, AutoScalingClient);

  async function adjust(AutoScalingGroupName: string, PolicyName: string, ScalingAdjustment: number): Promise<void> {
    const policy = { AutoScalingGroupName, PolicyName };
    const put = new PutScalingPolicyCommand({ ...policy, AdjustmentType: 'ChangeInCapacity', ScalingAdjustment });
    await send(put);
    await send(withoutRetries(new ExecutePolicyCommand(policy)));
  }

  return {
    async groups(cluster) {
      const Filters = [{ Name: `tag:${TAGS.cluster}`, Values: [cluster] }];
      const pages = await allPages((NextToken) =>
        send(new DescribeAutoScalingGroupsCommand({ Filters, MaxRecords: 100, NextToken })),
      );
      return pages.flatMap((page) => page.AutoScalingGroups ?? []).map(toGroup);
    },
    async warmPool(group) {
      const pages = await allPages((NextToken) =>
        send(new DescribeWarmPoolCommand({ AutoScalingGroupName: group.awsName, NextToken })),
      );
      return pages.flatMap((page) => page.Instances ?? []).map((instance) => toInstance(instance, group));
    },
    async activities({ awsName }) {
      const { Activities = [] } = await send(new DescribeScalingActivitiesCommand({ AutoScalingGroupName: awsName }));
      return Activities.map(({ Cause = '', Description = '', StatusCode, StatusMessage }) => ({
        cause: Cause,
        isLaunch: Description.startsWith('Launching'),
        failure: StatusCode === 'Failed' ? StatusMessage : undefined,
      }));
    },
    heartbeat(cluster, instance, hook) {
      return whileWaiting(send(new RecordLifecycleActionHeartbeatCommand(hookOf(cluster, instance, hook))));
    },
    complete(cluster, instance, hook, LifecycleActionResult) {
      return whileWaiting(
        send(new CompleteLifecycleActionCommand({ ...hookOf(cluster, instance, hook), LifecycleActionResult })),
      );
    },
    async resize(group, DesiredCapacity) {
      await send(new SetDesiredCapacityCommand({ AutoScalingGroupName: group.awsName, DesiredCapacity }));
    },
    decrement: (awsName) => adjust(awsName, DECREMENT_POLICY, -1),
    increment: (awsName) => adjust(awsName, INCREMENT_POLICY, 1),
    async protect(instance, ProtectedFromScaleIn) {
      const input = { AutoScalingGroupName: instance.awsGroup, InstanceIds: [instance.id], ProtectedFromScaleIn };
      await send(new SetInstanceProtectionCommand(input));
    },
    async suspend(group, processes) {
      const input = { AutoScalingGroupName: group.awsName, ScalingProcesses: [...processes] };
      await send(new SuspendProcessesCommand(input));
    },
    async enterStandby({ id, awsGroup }) {
      const input = { AutoScalingGroupName: awsGroup, InstanceIds: [id], ShouldDecrementDesiredCapacity: false };
      try {
        await send(new EnterStandbyCommand(input));
      } catch (error) {
        if (!isErrorNamed(error, 'ValidationError') || !/not in InService/i.test(error.message)) throw error;
      }
    },
    async exitStandby({ id, awsGroup }) {
      await send(new ExitStandbyCommand({ AutoScalingGroupName: awsGroup, InstanceIds: [id] }));
    },
    async attach({ awsName }, id) {
      await send(new AttachInstancesCommand({ AutoScalingGroupName: awsName, InstanceIds: [id] }));
    },
    async setMinimum(group, MinSize) {
      await send(new UpdateAutoScalingGroupCommand({ AutoScalingGroupName: group.awsName, MinSize }));
    },
    async setMaximum(group, MaxSize) {
      await send(new UpdateAutoScalingGroupCommand({ AutoScalingGroupName: group.awsName, MaxSize }));
    },
    async terminate(instance, { shrink }) {
      const input = { InstanceId: instance.id, ShouldDecrementDesiredCapacity: shrink };
      await send(new TerminateInstanceInAutoScalingGroupCommand(input));
    },
  };
}

/** A retry after a lost answer would count twice. The SDK retries no error that it does not recognise. */
function withoutRetries(command: ExecutePolicyCommand): ExecutePolicyCommand {
  command.middlewareStack.add(
    (next) => (args) => next(args).catch((error) => Promise.reject(new Error(describeError(error)))),
    { step: 'finalizeRequest', priority: 'low' },
  );
  return command;
}

function hookOf(
  cluster: string,
  instance: Instance,
  hook: Hook,
): { AutoScalingGroupName: string; LifecycleHookName: string; InstanceId: string } {
  return {
    AutoScalingGroupName: instance.awsGroup,
    LifecycleHookName: hookName(cluster, instance.role, hook),
    InstanceId: instance.id,
  };
}

async function whileWaiting(call: Promise<unknown>): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    const isOver = /No active Lifecycle Action found|not found|No Lifecycle Hook found/i;
    if (isErrorNamed(error, 'ValidationError') && isOver.test(error.message)) return false;
    throw error;
  }
}

function toGroup(group: AutoScalingGroup): Group {
  const tag = (key: string): string => group.Tags?.find(({ Key }) => Key === key)?.Value ?? '';
  const name = tag(TAGS.group);
  const role = tag(TAGS.role) === 'control-plane' ? 'control-plane' : 'worker';
  const awsName = group.AutoScalingGroupName ?? '';
  const latest = group.LaunchTemplate ?? group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
  return {
    name,
    awsName,
    role,
    minSize: group.MinSize ?? 0,
    maxSize: group.MaxSize ?? 0,
    desired: group.DesiredCapacity ?? 0,
    imageId: tag(IMAGE_TAG) || undefined,
    zones: group.AvailabilityZones ?? [],
    subnetIds: group.VPCZoneIdentifier?.split(','),
    suspended: (group.SuspendedProcesses ?? []).map(({ ProcessName }) => ProcessName ?? ''),
    targetGroupArns: group.TargetGroupARNs ?? [],
    hasWarmPool: group.WarmPoolConfiguration !== undefined,
    configuration: configurationOf(group),
    instances: (group.Instances ?? []).map((instance) => toInstance(instance, { name, awsName, role }, latest)),
  };
}

function toInstance(
  instance: GroupInstance,
  { name, awsName, role }: Pick<Group, 'name' | 'awsName' | 'role'>,
  latest?: LaunchTemplateSpecification,
): Instance {
  return {
    id: instance.InstanceId ?? '',
    role,
    group: name,
    awsGroup: awsName,
    state: instance.LifecycleState ?? 'Pending',
    zone: instance.AvailabilityZone ?? '',
    type: instance.InstanceType ?? '',
    isProtected: instance.ProtectedFromScaleIn ?? false,
    hasLatestTemplate:
      instance.LaunchTemplate?.LaunchTemplateId === latest?.LaunchTemplateId &&
      instance.LaunchTemplate?.Version === latest?.Version,
  };
}
