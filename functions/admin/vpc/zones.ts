import type { ZonesProperties } from '../../../shared/api/custom-resources.ts';

export function checkZones({ Zones, Needed }: ZonesProperties): void {
  if (Zones.length >= Number(Needed)) return;
  throw new Error(
    `the new VPC needs ${Needed} zones, and CloudFormation offers only ${Zones.join(' and ')}, since it leaves out a zone ` +
      `that has no default subnet: list the zones' names in vpc.zones, or set it to ${Zones.length}. In a CDK app, pass a vpc`,
  );
}
