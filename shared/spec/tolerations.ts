/** A cluster may have no worker, so what it needs to get one must be able to run on control-plane nodes. */

import type { Document } from '../core/documents.ts';
import type { Taint } from './schema/settings.ts';
import type { GroupSpec } from './spec.ts';

export const CONTROL_PLANE_TAINT: Taint = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };

export function controlPlaneTolerations(groups: readonly GroupSpec[]): Document[] {
  return controlPlaneTaints(groups).map(tolerationOf);
}

/**
 * For a workload that comes with a toleration of kubeadm's taint, and of the `others` by their keys. A list replaces
 * its own, so there is none while that will do.
 */
export function widerTolerations(groups: readonly GroupSpec[], others: readonly string[]): Document[] | undefined {
  const unusual = controlPlaneTaints(groups).filter(
    ({ key, effect }) => key !== CONTROL_PLANE_TAINT.key || effect !== CONTROL_PLANE_TAINT.effect,
  );
  if (unusual.length === 0) return undefined;
  return [
    ...others.map((key) => ({ key, operator: 'Exists' })),
    ...[CONTROL_PLANE_TAINT, ...unusual].map(tolerationOf),
  ];
}

function controlPlaneTaints(groups: readonly GroupSpec[]): Taint[] {
  return groups.filter(({ role }) => role === 'control-plane').flatMap(({ taints }) => taints);
}

function tolerationOf({ key, effect }: Taint): Document {
  return { key, effect, operator: 'Exists' };
}
