import type { AutoScalingGroup, LaunchTemplateSpecification } from '@aws-sdk/client-auto-scaling';
import { DECLARED_TAG, type DeclaredGroup, parseDeclared } from '../../spec/declared-group.ts';
import { tagOf } from './aws.ts';

/** The settings of a group that a person can change by hand. Muster reports the drift, and no lane acts on it. */
export interface GroupConfiguration {
  readonly declared?: DeclaredGroup;
  readonly templateId?: string;
  readonly version?: string;
  /** From its mixed instances policy. */
  readonly instanceTypes: readonly string[];
  readonly onDemandBase: number;
  readonly onDemandPercentage: number;
  readonly healthCheckType: string;
  readonly protectsNewInstances: boolean;
  /** In seconds, or 0 for none. */
  readonly maxInstanceLifetime: number;
  readonly hasCapacityRebalance: boolean;
}

export function launchTemplateOf(group: AutoScalingGroup): LaunchTemplateSpecification | undefined {
  return group.LaunchTemplate ?? group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
}

export function configurationOf(group: AutoScalingGroup): GroupConfiguration {
  const { LaunchTemplate: mixed, InstancesDistribution: distribution } = group.MixedInstancesPolicy ?? {};
  const template = launchTemplateOf(group);
  return {
    declared: parseDeclared(tagOf(group, DECLARED_TAG) ?? ''),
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
