import type { Activity } from '../../auto-scaling/activities.ts';
import { globalTimeoutSeconds } from '../../auto-scaling/hooks.ts';
import type { Hook } from '../../auto-scaling/settings.ts';
import type { GroupInstance, GroupState } from '../../auto-scaling/state.ts';
import { templateNameOf } from '../../ec2/launch-templates.ts';

export function groupShape(group: GroupState): object {
  const { types, distribution: InstancesDistribution } = group;
  const template = templateShape(group.template.LaunchTemplateId, group.template.Version);
  const Overrides = types?.map((InstanceType) => ({ InstanceType }));
  return {
    AutoScalingGroupName: group.name,
    AutoScalingGroupARN: group.arn,
    ...(types
      ? {
          MixedInstancesPolicy: {
            LaunchTemplate: { LaunchTemplateSpecification: template, Overrides },
            InstancesDistribution,
          },
        }
      : { LaunchTemplate: template }),
    MinSize: group.minSize,
    MaxSize: group.maxSize,
    DesiredCapacity: group.desired,
    CapacityRebalance: false,
    DefaultCooldown: 300,
    AvailabilityZones: group.zones,
    TargetGroupARNs: group.targetGroupArns,
    HealthCheckType: 'EC2',
    Instances: group.instances.map(instanceShape),
    CreatedTime: new Date(group.createdAt),
    SuspendedProcesses: group.suspended.map((ProcessName) => ({ ProcessName, SuspensionReason: 'User suspended' })),
    VPCZoneIdentifier: group.subnetIds.join(','),
    Tags: group.tags.map((tag) => ({ ResourceId: group.name, ResourceType: 'auto-scaling-group', ...tag })),
    TerminationPolicies: ['Default'],
    NewInstancesProtectedFromScaleIn: group.protectsNewInstances,
  };
}

export function instanceShape(instance: GroupInstance): object {
  return {
    InstanceId: instance.id,
    InstanceType: instance.type,
    AvailabilityZone: instance.zone,
    LifecycleState: instance.state,
    HealthStatus: instance.health,
    LaunchTemplate: templateShape(instance.template.id, instance.template.version),
    ProtectedFromScaleIn: instance.isProtected,
  };
}

function templateShape(LaunchTemplateId: string, Version: string | number): object {
  return { LaunchTemplateId, LaunchTemplateName: templateNameOf(LaunchTemplateId), Version };
}

export function hookShape(AutoScalingGroupName: string, hook: Hook): object {
  return { ...hook, AutoScalingGroupName, GlobalTimeout: globalTimeoutSeconds(hook) };
}

export function activityShape(AutoScalingGroupName: string, activity: Activity): object {
  return {
    ActivityId: activity.id,
    AutoScalingGroupName,
    Description: activity.description,
    Cause: activity.cause,
    StartTime: new Date(activity.startedAt),
    EndTime: activity.endedAt === undefined ? undefined : new Date(activity.endedAt),
    StatusCode: activity.status,
    StatusMessage: activity.message,
    Progress: activity.endedAt === undefined ? 50 : 100,
  };
}
