import type { GroupSpec } from './spec.ts';

export const SPOT_STRATEGY = 'price-capacity-optimized';

/** Whether its Auto Scaling group has a mixed instances policy. */
export function hasMixedInstances({ instanceTypes, isSpot }: GroupSpec): boolean {
  return instanceTypes.length > 1 || isSpot;
}
