import { DescribeImagesCommand, DescribeInstancesCommand, EC2Client, type Instance } from '@aws-sdk/client-ec2';
import { MACHINE_TAG, TAGS } from '../names.ts';
import { type Aws, allPages, chunks } from './aws.ts';

export interface Machine {
  readonly id: string;
  readonly state: string;
  readonly address?: string;
  /** Every DNS name and IP address that EC2 has given it. */
  readonly names: readonly string[];
  /** The cluster that its tags name. */
  readonly cluster?: string;
  /** Of the settings that it was launched with. */
  readonly machineHash?: string;
  readonly imageId?: string;
  readonly subnetId?: string;
}

export interface Image {
  readonly id: string;
  readonly createdAt: number;
}

export interface Ec2 {
  /** An id that EC2 does not know is left out. That is not proof that the machine is gone. */
  machines(ids: readonly string[]): Promise<Machine[]>;
  /** Those of them that the account can see. */
  images(ids: readonly string[]): Promise<Image[]>;
}

const VALUES_A_FILTER = 200;

export function connectEc2({ client, cutoff }: Aws): Ec2 {
  const sdk = client(EC2Client);

  // A filter, because one unknown id among `InstanceIds` fails the whole call.
  async function describe(Values: string[]): Promise<Machine[]> {
    const Filters = [{ Name: 'instance-id', Values }];
    const pages = await allPages((NextToken) =>
      cutoff((abortSignal) => sdk.send(new DescribeInstancesCommand({ Filters, NextToken }), { abortSignal })),
    );
    return pages
      .flatMap((page) => page.Reservations ?? [])
      .flatMap((reservation) => reservation.Instances ?? [])
      .map((instance) => ({
        id: instance.InstanceId ?? '',
        state: instance.State?.Name ?? '',
        address: instance.PrivateIpAddress,
        names: namesOf(instance),
        cluster: tagOf(instance, TAGS.cluster),
        machineHash: tagOf(instance, MACHINE_TAG),
        imageId: instance.ImageId,
        subnetId: instance.SubnetId,
      }));
  }

  return {
    machines: async (ids) => (await Promise.all(chunks([...new Set(ids)], VALUES_A_FILTER).map(describe))).flat(),
    async images(ids) {
      if (ids.length === 0) return [];
      const input = { Filters: [{ Name: 'image-id', Values: [...new Set(ids)] }], IncludeDeprecated: true };
      const { Images = [] } = await cutoff((abortSignal) =>
        sdk.send(new DescribeImagesCommand(input), { abortSignal }),
      );
      return Images.map(({ ImageId = '', CreationDate = '' }) => ({
        id: ImageId,
        createdAt: Date.parse(CreationDate),
      }));
    },
  };
}

function tagOf({ Tags }: Instance, key: string): string | undefined {
  return Tags?.find(({ Key }) => Key === key)?.Value;
}

function namesOf(instance: Instance): string[] {
  const { PrivateIpAddress, PrivateDnsName, PublicIpAddress, PublicDnsName, NetworkInterfaces = [] } = instance;
  const more = NetworkInterfaces.flatMap(({ PrivateIpAddresses = [], Ipv6Addresses = [] }) => [
    ...PrivateIpAddresses.flatMap((each) => [each.PrivateIpAddress, each.PrivateDnsName]),
    ...Ipv6Addresses.map((each) => each.Ipv6Address),
  ]);
  return [PrivateIpAddress, PrivateDnsName, PublicIpAddress, PublicDnsName, ...more].flatMap((name) => name || []);
}
