/** A VPC that Muster makes divides its range among its zones, so a change to either would replace every subnet. */
import { DEFAULT_VPC_CIDR, DEFAULT_ZONES } from './defaults.ts';

export interface VpcLayout {
  readonly cidr: string;
  /** How many, or their names. */
  readonly zones: number | readonly string[];
}

export function vpcLayoutOf({ cidr = DEFAULT_VPC_CIDR, zones = DEFAULT_ZONES }: Partial<VpcLayout> = {}): VpcLayout {
  return { cidr, zones };
}

export function zoneCount(zones: VpcLayout['zones'] = DEFAULT_ZONES): number {
  return typeof zones === 'number' ? zones : zones.length;
}

export function vpcLayoutErrors(next: VpcLayout | undefined, current: VpcLayout | undefined): string[] {
  if (!next || !current) return [];
  // Names may be those of the very zones that a number chose.
  const areNamed = [next, current].every(({ zones }) => typeof zones !== 'number');
  const describe = ({ cidr, zones }: VpcLayout): string =>
    `${cidr} in ${areNamed ? zones : `${zoneCount(zones)} zones`}`;
  if (describe(next) === describe(current)) return [];
  const remedy = 'to move, make a new cluster with startFrom';
  return [
    `vpc.cidr and vpc.zones are fixed at creation, and cannot change from ${describe(current)} to ${describe(next)}: ${remedy}`,
  ];
}
