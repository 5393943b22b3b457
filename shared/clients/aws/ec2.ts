import { DescribeImagesCommand, DescribeInstancesCommand, EC2Client, type Instance } from '@aws-sdk/client-ec2';
import { MACHINE_TAG, MOUNT_TAG_PREFIX, SECURITY_GROUP_TAG, TAGS } from '../../core/names.ts';
import { DEVICE_LETTERS, ETCD_VOLUME, MOUNT_PATH_PATTERN } from '../../spec/node-files/volumes.ts';
import { type Aws, allPages, chunks, senderFor, tagOf } from './aws.ts';

export interface Machine {
  readonly id: string;
  readonly state: string;
  readonly address?: string;
  /** Every DNS name and IP address that EC2 has given it. */
  readonly names: readonly string[];
  /** The cluster that its tags name. */
  readonly cluster?: string;
  readonly role?: string;
  /** Auto Scaling takes its own tag off a machine that is detached. */
  readonly isDetached: boolean;
  readonly securityGroupIds: readonly string[];
  /** The hash of the machine settings that it was launched with. */
  readonly machineHash?: string;
  readonly imageId?: string;
  readonly subnetId?: string;
  readonly isSpot: boolean;
  /** Whether it has the security group behind its group's `connections`. The first release's machines do not. */
  readonly hasOwnSecurityGroup: boolean;
  /** What its launch template said to mount, in order. The spec can be newer or older than that. */
  readonly mounts: readonly Mount[];
}

export interface Mount {
  readonly device: string;
  readonly mountPath: string;
  /** Absent until EC2 has attached the volume. */
  readonly volumeId?: string;
}

export interface Image {
  readonly id: string;
  readonly createdAt: number;
}

export interface Ec2 {
  /** An id that EC2 does not know is left out. That is not proof that the machine is gone. */
  machines(ids: readonly string[]): Promise<Machine[]>;
  /** Every machine with the cluster's tag that is not terminated, whether or not it is in a group. */
  machinesOf(cluster: string): Promise<Machine[]>;
  /** An image that the account cannot see is left out. */
  images(ids: readonly string[]): Promise<Image[]>;
}

const VALUES_PER_FILTER = 200;
/** Without a limit, EC2 may put thousands of instances in one answer, which outlasts the call's timeout. */
const MACHINES_PER_PAGE = 500;

export function connectEc2(aws: Aws): Ec2 {
  const send = senderFor(aws, EC2Client);

  async function describe(Name: string, Values: string[]): Promise<Machine[]> {
    const Filters = [{ Name, Values }];
    const pages = await allPages((NextToken) =>
      send(new DescribeInstancesCommand({ Filters, MaxResults: MACHINES_PER_PAGE, NextToken })),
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
        role: tagOf(instance, TAGS.role),
        isDetached: tagOf(instance, 'aws:autoscaling:groupName') === undefined,
        securityGroupIds: (instance.SecurityGroups ?? []).flatMap(({ GroupId }) => GroupId ?? []),
        machineHash: tagOf(instance, MACHINE_TAG),
        imageId: instance.ImageId,
        subnetId: instance.SubnetId,
        isSpot: instance.InstanceLifecycle === 'spot',
        hasOwnSecurityGroup: hasOwnSecurityGroup(instance),
        mounts: mountsOf(instance),
      }));
  }

  return {
    // This uses a filter, because one unknown id in `InstanceIds` fails the whole call.
    async machines(ids) {
      const batches = chunks([...new Set(ids)], VALUES_PER_FILTER);
      return (await Promise.all(batches.map((batch) => describe('instance-id', batch)))).flat();
    },
    machinesOf: async (cluster) =>
      (await describe(`tag:${TAGS.cluster}`, [cluster])).filter(({ state }) => state !== 'terminated'),
    async images(ids) {
      if (ids.length === 0) return [];
      const input = { Filters: [{ Name: 'image-id', Values: [...new Set(ids)] }], IncludeDeprecated: true };
      const { Images = [] } = await send(new DescribeImagesCommand(input));
      return Images.map(({ ImageId: id = '', CreationDate = '' }) => ({ id, createdAt: Date.parse(CreationDate) }));
    },
  };
}

/** The first release's machines have none, and keep etcd's data on their root volume. */
export function etcdVolumeOf(machine: Machine | undefined): string | undefined {
  return machine?.mounts.find(({ device }) => device === ETCD_VOLUME.device)?.volumeId;
}

function hasOwnSecurityGroup(instance: Instance): boolean {
  return (instance.SecurityGroups ?? []).some(({ GroupId }) => GroupId === tagOf(instance, SECURITY_GROUP_TAG));
}

function mountsOf(instance: Instance): Mount[] {
  return [...Array.from(DEVICE_LETTERS, (letter) => `/dev/sd${letter}`), ETCD_VOLUME.device].flatMap((device) => {
    const mountPath = tagOf(instance, MOUNT_TAG_PREFIX + device) ?? '';
    const volumeId = instance.BlockDeviceMappings?.find(({ DeviceName }) => DeviceName === device)?.Ebs?.VolumeId;
    return MOUNT_PATH_PATTERN.test(mountPath) ? { device, mountPath, volumeId } : [];
  });
}

function namesOf(instance: Instance): string[] {
  const { PrivateIpAddress, PrivateDnsName, PublicIpAddress, PublicDnsName, NetworkInterfaces = [] } = instance;
  const interfaceNames = NetworkInterfaces.flatMap(({ PrivateIpAddresses = [], Ipv6Addresses = [] }) => [
    ...PrivateIpAddresses.flatMap((each) => [each.PrivateIpAddress, each.PrivateDnsName]),
    ...Ipv6Addresses.map((each) => each.Ipv6Address),
  ]);
  return [PrivateIpAddress, PrivateDnsName, PublicIpAddress, PublicDnsName, ...interfaceNames].flatMap(
    (name) => name || [],
  );
}
