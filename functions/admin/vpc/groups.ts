/** Whether each group could launch an instance in its subnets. */
import { DescribeInstanceTypeOfferingsCommand, EC2Client } from '@aws-sdk/client-ec2';
import type { VpcProperties } from '../../../shared/api/custom-resources.ts';
import { type Aws, allPages, chunks, senderFor } from '../../../shared/clients/aws/aws.ts';
import type { Vpc } from './observe.ts';

const VALUES_PER_FILTER = 200;

interface Offering {
  readonly type: string;
  readonly zone: string;
}

export async function observeOfferings(aws: Aws, { Groups = [] }: VpcProperties): Promise<Offering[]> {
  const types = [...new Set(Groups.flatMap(({ InstanceTypes }) => InstanceTypes))];
  const send = senderFor(aws, EC2Client);
  const LocationType = 'availability-zone';
  const pages = await Promise.all(
    chunks(types, VALUES_PER_FILTER).map((Values) => {
      const Filters = [{ Name: 'instance-type', Values }];
      return allPages((NextToken) =>
        send(new DescribeInstanceTypeOfferingsCommand({ LocationType, Filters, NextToken })),
      );
    }),
  );
  return pages
    .flat()
    .flatMap((page) => page.InstanceTypeOfferings ?? [])
    .map(({ InstanceType = '', Location = '' }) => ({ type: InstanceType, zone: Location }));
}

/** One offered type in one of its zones is enough. A type that the whole region lacks is reported with the spec. */
export function validateGroups(vpc: Vpc, offerings: readonly Offering[], wanted: VpcProperties): string[] {
  return (wanted.Groups ?? []).flatMap(({ Name, InstanceTypes, SubnetIds }) => {
    const outside = SubnetIds?.filter((id) => !vpc.zones.has(id)) ?? [];
    if (outside.length > 0) return outside.map((id) => `${id}, of group ${Name}, is not a subnet of ${wanted.VpcId}`);
    const own = new Set((SubnetIds ?? wanted.SubnetIds).flatMap((id) => vpc.zones.get(id) ?? []));
    const offered = new Set(offerings.flatMap(({ type, zone }) => (InstanceTypes.includes(type) ? zone : [])));
    if (own.size === 0 || offered.size === 0 || [...own].some((zone) => offered.has(zone))) return [];
    const where = `only in ${[...offered].sort().join(', ')}, and group ${Name} is in ${[...own].sort().join(', ')}`;
    return `EC2 offers ${InstanceTypes.join(', ')} ${where}: change its instanceTypes or its subnets`;
  });
}
