import { z } from 'zod';
import { invalid } from '../errors.ts';
import { between, flag, type Properties, parse, text } from '../properties.ts';

export const LAUNCHING = 'autoscaling:EC2_INSTANCE_LAUNCHING';
export const TERMINATING = 'autoscaling:EC2_INSTANCE_TERMINATING';

export const size = between(0, 100_000);
export const hookResult = z.enum(['CONTINUE', 'ABANDON']);

const template = z.strictObject({ LaunchTemplateId: z.string(), Version: text });
const hookSchema = z.strictObject({
  LifecycleHookName: z.string().regex(/^[\w/-]{1,255}$/),
  LifecycleTransition: z.enum([LAUNCHING, TERMINATING]),
  HeartbeatTimeout: between(30, 7200).default(3600),
  DefaultResult: hookResult.default('ABANDON'),
  NotificationMetadata: z.string().max(4000).optional(),
});
const tagSchema = z.strictObject({ Key: z.string().max(128), Value: text, PropagateAtLaunch: flag });
const distributionSchema = z.strictObject({
  OnDemandAllocationStrategy: z.enum(['prioritized', 'lowest-price']).default('prioritized'),
  OnDemandBaseCapacity: size.default(0),
  OnDemandPercentageAboveBaseCapacity: between(0, 100).default(100),
  SpotAllocationStrategy: z
    .enum(['lowest-price', 'capacity-optimized', 'capacity-optimized-prioritized', 'price-capacity-optimized'])
    .default('lowest-price'),
  SpotInstancePools: between(1, 20).optional(),
  SpotMaxPrice: text.optional(),
});
const groupSchema = z.strictObject({
  MinSize: size,
  MaxSize: size,
  DesiredCapacity: size.optional(),
  VPCZoneIdentifier: z.array(z.string()).min(1),
  LaunchTemplate: template.optional(),
  MixedInstancesPolicy: z
    .strictObject({
      LaunchTemplate: z.strictObject({
        LaunchTemplateSpecification: template,
        Overrides: z.array(z.strictObject({ InstanceType: z.string() })).default([]),
      }),
      InstancesDistribution: distributionSchema.prefault({}),
    })
    .optional(),
  CapacityRebalance: z.literal([false, 'false']).optional(),
  LifecycleHookSpecificationList: z.array(hookSchema).default([]),
  NewInstancesProtectedFromScaleIn: flag.default(false),
  TargetGroupARNs: z.array(z.string()).max(50).default([]),
  Tags: z.array(tagSchema).max(50).default([]),
});

export type Distribution = z.output<typeof distributionSchema>;
export type Hook = z.output<typeof hookSchema>;
export type HookResult = z.output<typeof hookResult>;
export type Transition = Hook['LifecycleTransition'];

export interface Sizes {
  readonly minSize?: number;
  readonly maxSize?: number;
  readonly desired?: number;
}

export interface Settings {
  readonly subnetIds: readonly string[];
  readonly template: z.output<typeof template>;
  /** Set for a mixed instances policy. A zone lacks all types or none, so the first type is always the one launched. */
  readonly types?: readonly string[];
  readonly distribution?: Distribution;
  readonly hooks: readonly Hook[];
  readonly protectsNewInstances: boolean;
  readonly targetGroupArns: readonly string[];
  readonly tags: readonly z.output<typeof tagSchema>[];
}

export function parseGroup(name: string, properties: Properties): { settings: Settings; sizes: Sizes } {
  const group = parse(groupSchema, properties, `Auto Scaling group ${name}`);
  const mixed = group.MixedInstancesPolicy?.LaunchTemplate;
  const chosen = group.LaunchTemplate ?? mixed?.LaunchTemplateSpecification;
  if (!chosen || (mixed && group.LaunchTemplate)) {
    throw invalid('Valid requests must contain either LaunchTemplate or MixedInstancesPolicy.');
  }
  return {
    sizes: { minSize: group.MinSize, maxSize: group.MaxSize, desired: group.DesiredCapacity },
    settings: {
      subnetIds: group.VPCZoneIdentifier,
      template: chosen,
      types: mixed?.Overrides.map(({ InstanceType }) => InstanceType),
      distribution: group.MixedInstancesPolicy?.InstancesDistribution,
      hooks: group.LifecycleHookSpecificationList,
      protectsNewInstances: group.NewInstancesProtectedFromScaleIn,
      targetGroupArns: group.TargetGroupARNs,
      tags: group.Tags,
    },
  };
}

/** A desired capacity that the request omits is clamped to the bounds. One that it gives must lie within them. */
export function resized(current: Required<Sizes>, wanted: Sizes): Required<Sizes> {
  const { minSize = current.minSize, maxSize = current.maxSize } = wanted;
  if (minSize > maxSize) throw invalid(`Max bound, ${maxSize}, must be greater than or equal to min bound, ${minSize}`);
  const { desired = Math.min(Math.max(current.desired, minSize), maxSize) } = wanted;
  if (desired < minSize || desired > maxSize) {
    throw invalid(
      `Desired capacity:${desired} must be between the specified min size:${minSize} and max size:${maxSize}`,
    );
  }
  return { minSize, maxSize, desired };
}
