import {
  type _InstanceType,
  DescribeImagesCommand,
  DescribeInstanceTypesCommand,
  EC2Client,
  type Image,
} from '@aws-sdk/client-ec2';
import { describeError, isErrorNamed } from '../../core/errors.ts';
import type { GroupSpec } from '../../spec/spec.ts';
import { imageErrors, type MachineImage } from '../../spec/validation/images.ts';
import { type Aws, chunks, senderFor } from './aws.ts';

const TYPES_PER_CALL = 100;

/** Checks each group's instance types and image against EC2, which alone knows what the region offers. */
export async function machineErrors(aws: Aws, groups: readonly GroupSpec[]): Promise<string[]> {
  try {
    const [architectures, images] = await Promise.all([architecturesOf(aws, groups), imagesOf(aws, groups)]);
    return groups.flatMap((group) => {
      const image = images.find(({ id }) => id === group.imageId);
      return image ? imageErrors(group, image, architectures) : [];
    });
  } catch (error) {
    if (!isErrorNamed(error, 'InvalidInstanceType')) throw error;
    return [`instanceTypes names a type that this region lacks (${describeError(error)})`];
  }
}

async function architecturesOf(aws: Aws, groups: readonly GroupSpec[]): Promise<Map<string, string[]>> {
  const types = [...new Set(groups.flatMap(({ instanceTypes }) => instanceTypes))] as _InstanceType[];
  const architectures = new Map<string, string[]>();
  for (const InstanceTypes of chunks(types, TYPES_PER_CALL)) {
    const command = new DescribeInstanceTypesCommand({ InstanceTypes });
    const page = await senderFor(aws, EC2Client)(command);
    for (const { InstanceType = '', ProcessorInfo } of page.InstanceTypes ?? [])
      architectures.set(InstanceType, ProcessorInfo?.SupportedArchitectures ?? []);
  }
  return architectures;
}

/** A deregistered image is left out: `muster status` warns of it, and it must not block other changes. */
async function imagesOf(aws: Aws, groups: readonly GroupSpec[]): Promise<MachineImage[]> {
  const Values = [...new Set(groups.flatMap(({ imageId }) => imageId ?? []))];
  if (Values.length === 0) return [];
  const command = new DescribeImagesCommand({ Filters: [{ Name: 'image-id', Values }], IncludeDeprecated: true });
  const { Images = [] } = await senderFor(aws, EC2Client)(command);
  return Images.map(toMachineImage);
}

function toMachineImage(image: Image): MachineImage {
  const { ImageId = '', Architecture, RootDeviceName = '', BlockDeviceMappings = [] } = image;
  const size = BlockDeviceMappings.find(({ DeviceName }) => DeviceName === RootDeviceName)?.Ebs?.VolumeSize ?? 0;
  return { id: ImageId, architecture: Architecture ?? '', rootDevice: RootDeviceName, size };
}
