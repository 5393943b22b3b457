import { z } from 'zod';
import { arn } from '../../account.ts';
import type { Activity, AutoScaling } from '../../auto-scaling/auto-scaling.ts';
import type { ActionReference } from '../../auto-scaling/hooks.ts';
import { hookResult, size } from '../../auto-scaling/settings.ts';
import { PROCESSES } from '../../auto-scaling/state.ts';
import { orThrow } from '../../errors.ts';
import { flag } from '../../properties.ts';
import { type Operation, operation, type Resource, type Service } from '../call.ts';
import { listOf, queryProtocol } from '../query.ts';
import { autoScalingReads } from './reads.ts';
import { activityShape } from './shapes.ts';

const named = z.strictObject({ AutoScalingGroupName: z.string() });
const setDesired = named.extend({ DesiredCapacity: size, HonorCooldown: z.literal('false').optional() });
const update = named.extend({ MinSize: size.optional(), MaxSize: size.optional(), DesiredCapacity: size.optional() });
const policy = named.extend({ PolicyName: z.string() });
const putPolicy = policy.extend({
  AdjustmentType: z.literal('ChangeInCapacity'),
  ScalingAdjustment: z.coerce.number().int(),
});
const heartbeat = named.extend({
  LifecycleHookName: z.string(),
  InstanceId: z.string().optional(),
  LifecycleActionToken: z.string().optional(),
});
const complete = heartbeat.extend({ LifecycleActionResult: hookResult });
const protect = named.extend({ InstanceIds: listOf(z.string(), 50), ProtectedFromScaleIn: flag });
const processes = named.extend({ ScalingProcesses: listOf(z.enum(PROCESSES)) });
const moveIn = named.extend({ InstanceIds: listOf(z.string(), 20) });
const moveOut = moveIn.extend({ ShouldDecrementDesiredCapacity: flag });
const terminate = z.strictObject({ InstanceId: z.string(), ShouldDecrementDesiredCapacity: flag });

export function autoScalingService(autoScaling: AutoScaling): Service {
  function resourceOf(name: string): Resource[] {
    return [
      autoScaling.identity(name) ?? { arn: arn('autoscaling', `autoScalingGroup:*:autoScalingGroupName/${name}`) },
    ];
  }

  function onGroup<Input extends z.output<typeof named>>(
    schema: z.ZodType<Input>,
    change: (name: string, input: Input) => void,
  ): Operation {
    return operation(
      schema,
      (input) => void change(input.AutoScalingGroupName, input),
      (input) => resourceOf(input.AutoScalingGroupName),
    );
  }

  function moving<Input extends z.output<typeof moveIn>>(
    schema: z.ZodType<Input>,
    move: (name: string, input: Input) => Activity[],
  ): Operation {
    return operation(
      schema,
      (input) => {
        const name = input.AutoScalingGroupName;
        return { Activities: move(name, input).map((activity) => activityShape(name, activity)) };
      },
      (input) => resourceOf(input.AutoScalingGroupName),
    );
  }

  function suspension(isSuspended: boolean): Operation {
    return onGroup(processes, (name, { ScalingProcesses }) =>
      autoScaling.setSuspended(name, ScalingProcesses.length > 0 ? ScalingProcesses : PROCESSES, isSuspended),
    );
  }

  function groupOf(instanceId: string): string {
    const message = `Instance Id not found - No managed instance found for instance ID: ${instanceId}`;
    return orThrow(autoScaling.groupNameOf(instanceId), 'ValidationError', message);
  }

  return {
    protocol: queryProtocol,
    operations: {
      ...autoScalingReads(autoScaling),
      SetDesiredCapacity: onGroup(setDesired, (name, input) =>
        autoScaling.resize(name, { desired: input.DesiredCapacity }),
      ),
      UpdateAutoScalingGroup: onGroup(update, (name, { MinSize, MaxSize, DesiredCapacity }) =>
        autoScaling.resize(name, { minSize: MinSize, maxSize: MaxSize, desired: DesiredCapacity }),
      ),
      PutScalingPolicy: onGroup(putPolicy, (name, input) =>
        autoScaling.putPolicy(name, input.PolicyName, input.ScalingAdjustment),
      ),
      ExecutePolicy: onGroup(policy, (name, { PolicyName }) => autoScaling.executePolicy(name, PolicyName)),
      RecordLifecycleActionHeartbeat: onGroup(heartbeat, (name, input) => autoScaling.heartbeat(name, actionOf(input))),
      CompleteLifecycleAction: onGroup(complete, (name, input) =>
        autoScaling.complete(name, actionOf(input), input.LifecycleActionResult),
      ),
      SetInstanceProtection: onGroup(protect, (name, input) =>
        autoScaling.protect(name, input.InstanceIds, input.ProtectedFromScaleIn),
      ),
      EnterStandby: moving(moveOut, (name, { InstanceIds, ShouldDecrementDesiredCapacity: shrink }) =>
        autoScaling.enterStandby(name, InstanceIds, { shrink }),
      ),
      ExitStandby: moving(moveIn, (name, { InstanceIds }) => autoScaling.exitStandby(name, InstanceIds)),
      AttachInstances: onGroup(moveIn, (name, { InstanceIds }) => autoScaling.attach(name, InstanceIds)),
      DetachInstances: moving(moveOut, (name, { InstanceIds, ShouldDecrementDesiredCapacity: shrink }) =>
        autoScaling.detach(name, InstanceIds, { shrink }),
      ),
      SuspendProcesses: suspension(true),
      ResumeProcesses: suspension(false),
      TerminateInstanceInAutoScalingGroup: operation(
        terminate,
        ({ InstanceId, ShouldDecrementDesiredCapacity: shrink }) => ({
          Activity: activityShape(groupOf(InstanceId), autoScaling.terminateInstance(InstanceId, { shrink })),
        }),
        ({ InstanceId }) => resourceOf(groupOf(InstanceId)),
      ),
    },
  };
}

function actionOf(input: z.output<typeof heartbeat>): ActionReference {
  return { hookName: input.LifecycleHookName, instanceId: input.InstanceId, token: input.LifecycleActionToken };
}
