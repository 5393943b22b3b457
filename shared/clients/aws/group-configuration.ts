import type { AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import { DECLARED_TAG, type DeclaredGroup, parseDeclared } from '../../spec/declared-group.ts';

/** What a person can change on a group, and no lane acts on. */
export interface GroupConfiguration {
  readonly declared?: DeclaredGroup;
  readonly templateId?: string;
  readonly version?: string;
  /** Those of its mixed instances policy. */
  readonly instanceTypes: readonly string[];
  readonly onDemandBase: number;
  readonly onDemandPercentage: number;
  readonly healthCheckType: string;
  readonly protectsNewInstances: boolean;
  /** In seconds, or 0 for none. */
  readonly maxInstanceLifetime: number;
  readonly hasCapacityRebalance: boolean;
}

export function configurationOf(group: AutoScalingGroup): GroupConfiguration {
  const { LaunchTemplate: mixed, InstancesDistribution: distribution } = group.MixedInstancesPolicy ?? {};
  const template = group.LaunchTemplate ?? mixed?.LaunchTemplateSpecification;
  return {
    declared: parseDeclared(group.Tags?.find(({ Key }) => Key === DECLARED_TAG)?.Value ?? ''),
    templateId: template?.LaunchTemplateId,
    version: template?.Version,
    instanceTypes: (mixed?.Overrides ?? []).map(({ InstanceType }) => InstanceType ?? 'types chosen by attributes'),
    onDemandBase: distribution?.OnDemandBaseCapacity ?? 0,
    onDemandPercentage: distribution?.OnDemandPercentageAboveBaseCapacity ?? 100,
    healthCheckType: group.HealthCheckType ?? 'EC2',
    protectsNewInstances: group.NewInstancesProtectedFromScaleIn ?? false,
    maxInstanceLifetime: group.MaxInstanceLifetime ?? 0,
    hasCapacityRebalance: group.CapacityRebalance ?? false,
  };
}
