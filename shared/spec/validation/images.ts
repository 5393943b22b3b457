/** A group has one launch template, so these settings have nothing to fall back to after a failed canary. */
import { DEFAULTS } from '../defaults.ts';
import { OVERRIDE_PREFIX } from '../revisions/hashes.ts';
import type { GroupSpec } from '../spec.ts';

export interface MachineImage {
  readonly id: string;
  readonly architecture: string;
  readonly rootDevice: string;
  /** Of its root volume, in GiB. */
  readonly size: number;
}

/** `architectures` are those of each instance type. What the app overrides in the launch template is not checked. */
export function imageErrors(
  group: GroupSpec,
  { id, architecture, rootDevice, size }: MachineImage,
  architectures: ReadonlyMap<string, readonly string[]>,
): string[] {
  const isOwn = (field: string): boolean => !(OVERRIDE_PREFIX + field in group.digests);
  if (!isOwn('ImageId')) return [];
  const unfit = group.instanceTypes.filter((type) => architectures.get(type)?.includes(architecture) === false);
  return [
    isOwn('InstanceType') &&
      unfit.length > 0 &&
      `is for ${architecture}, which ${unfit.join(', ')} cannot run: change imageId or instanceTypes`,
    isOwn('BlockDeviceMappings') &&
      rootDevice !== (group.rootDevice ?? DEFAULTS.rootDevice) &&
      `has the root device ${rootDevice}, which diskSize and encryption would miss: set rootDevice to that`,
    isOwn('BlockDeviceMappings') &&
      size > group.diskSize &&
      `needs ${size} GiB, and diskSize is ${group.diskSize}: raise that`,
  ].flatMap((problem) => (problem ? `the image ${id} of group ${group.name} ${problem}` : []));
}
