/** The EBS volumes that hold one stack's etcd data, and the copies that a recovery makes of them. */
import {
  AttachVolumeCommand,
  CreateSnapshotCommand,
  CreateTagsCommand,
  CreateVolumeCommand,
  DeleteSnapshotCommand,
  DeleteVolumeCommand,
  DescribeSnapshotsCommand,
  DescribeVolumesCommand,
  DetachVolumeCommand,
  EC2Client,
  type Tag,
  type Volume,
} from '@aws-sdk/client-ec2';
import { isErrorNamed } from '../core/errors.ts';
import { VOLUME_TAGS } from '../core/names.ts';
import { ETCD_VOLUME } from '../spec/node-files/volumes.ts';
import { type Aws, allPages, senderFor, tagOf } from './aws/aws.ts';

export interface EtcdVolume {
  readonly id: string;
  readonly zone: string;
  /** In GiB. */
  readonly size: number;
  readonly state: string;
  readonly attachment?: { readonly instanceId: string; readonly state: string };
  /** Absent until Muster has tagged it. Without it, a detached volume may be one that the app added. */
  readonly instanceId?: string;
  readonly copyOf?: string;
  readonly hasKeepTag: boolean;
}

export interface VolumeSnapshot {
  readonly id: string;
  readonly volumeId: string;
  readonly state: string;
}

type Tags = Readonly<Record<string, string>>;

export interface EtcdVolumes {
  list(): Promise<EtcdVolume[]>;
  snapshots(): Promise<VolumeSnapshot[]>;
  tag(volumeId: string, key: string, value: string): Promise<void>;
  createSnapshot(volumeId: string, tags: Tags): Promise<void>;
  /** A repeat makes no second volume. */
  createCopy(of: VolumeSnapshot, to: { readonly id: string; readonly zone: string }, tags: Tags): Promise<void>;
  attach(volumeId: string, instanceId: string, device: string): Promise<void>;
  detach(volumeId: string): Promise<void>;
  remove(volumeId: string): Promise<void>;
  removeSnapshot(snapshotId: string): Promise<void>;
}

/** In MiB/s, and EBS's highest. Without a rate, each block is fetched from S3 as it is first read. */
const INITIALIZATION_RATE = 300;

export const VOLUME_NOT_FOUND = 'InvalidVolume.NotFound';

export function connectEtcdVolumes(aws: Aws, stackId: string): EtcdVolumes {
  const send = senderFor(aws, EC2Client);
  const Filters = [{ Name: `tag:${VOLUME_TAGS.stack}`, Values: [stackId] }];
  const tagList = (tags: Tags): Tag[] =>
    Object.entries({ ...tags, [VOLUME_TAGS.stack]: stackId }).map(([Key, Value]) => ({ Key, Value }));

  return {
    async list() {
      const pages = await allPages((NextToken) => send(new DescribeVolumesCommand({ Filters, NextToken })));
      return pages.flatMap(({ Volumes = [] }) => Volumes).flatMap((volume) => toEtcdVolume(volume) ?? []);
    },
    async snapshots() {
      const input = { OwnerIds: ['self'], Filters };
      const pages = await allPages((NextToken) => send(new DescribeSnapshotsCommand({ ...input, NextToken })));
      // A backup plan's snapshots can carry their volume's tags.
      return pages
        .flatMap(({ Snapshots = [] }) => Snapshots)
        .filter((snapshot) => snapshot.VolumeId === tagOf(snapshot, VOLUME_TAGS.copyOf))
        .map(({ SnapshotId: id = '', VolumeId: volumeId = '', State: state = '' }) => ({ id, volumeId, state }));
    },
    async tag(volumeId, Key, Value) {
      await send(new CreateTagsCommand({ Resources: [volumeId], Tags: [{ Key, Value }] }));
    },
    async createSnapshot(VolumeId, tags) {
      const Tags = tagList({ ...tags, [VOLUME_TAGS.copyOf]: VolumeId });
      await send(new CreateSnapshotCommand({ VolumeId, TagSpecifications: [{ ResourceType: 'snapshot', Tags }] }));
    },
    async createCopy(snapshot, instance, tags) {
      const Tags = tagList({ ...tags, [VOLUME_TAGS.copyOf]: snapshot.volumeId, [VOLUME_TAGS.instance]: instance.id });
      const command = new CreateVolumeCommand({
        SnapshotId: snapshot.id,
        AvailabilityZone: instance.zone,
        VolumeType: 'gp3',
        VolumeInitializationRate: INITIALIZATION_RATE,
        ClientToken: `${snapshot.id}-${instance.id}`,
        TagSpecifications: [{ ResourceType: 'volume', Tags }],
      });
      await send(command);
    },
    attach: (VolumeId, InstanceId, Device) =>
      unlessDone(send(new AttachVolumeCommand({ VolumeId, InstanceId, Device })), 'VolumeInUse'),
    detach: (VolumeId) => unlessDone(send(new DetachVolumeCommand({ VolumeId })), 'IncorrectState', VOLUME_NOT_FOUND),
    remove: (VolumeId) => unlessDone(send(new DeleteVolumeCommand({ VolumeId })), VOLUME_NOT_FOUND),
    removeSnapshot: (SnapshotId) =>
      unlessDone(send(new DeleteSnapshotCommand({ SnapshotId })), 'InvalidSnapshot.NotFound'),
  };
}

/** EC2's reads lag, so a call is often made a second time. */
async function unlessDone(call: Promise<unknown>, ...errors: string[]): Promise<void> {
  await call.catch((error: unknown) => {
    if (!isErrorNamed(error, ...errors)) throw error;
  });
}

/** A launch template tags all of an instance's volumes alike, so the root and any others are told apart here. */
function toEtcdVolume(volume: Volume): EtcdVolume | undefined {
  const { VolumeId: id = '', AvailabilityZone: zone = '', Size: size = 0, State: state = '' } = volume;
  const [instanceId, copyOf] = [tagOf(volume, VOLUME_TAGS.instance), tagOf(volume, VOLUME_TAGS.copyOf)];
  const [attached] = volume.Attachments ?? [];
  const isOther = !instanceId && attached !== undefined && attached.Device !== ETCD_VOLUME.device;
  if (isOther || (volume.SnapshotId && !copyOf) || state === 'deleting' || state === 'deleted') return undefined;
  const attachment = attached && { instanceId: attached.InstanceId ?? '', state: attached.State ?? '' };
  return {
    id,
    zone,
    size,
    state,
    attachment,
    instanceId,
    copyOf,
    hasKeepTag: tagOf(volume, VOLUME_TAGS.keep) !== undefined,
  };
}
