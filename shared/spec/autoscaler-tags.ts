/** The tags by which cluster-autoscaler finds a group, and builds a node template while the group is empty. */
import { GROUP_LABEL } from '../core/names.ts';
import { capacityTypeLabel } from './labels.ts';
import { isWithin } from './node-files/volumes.ts';
import type { GroupSpec } from './spec.ts';
import type { Problem } from './validation/problems.ts';

const PREFIX = 'k8s.io/cluster-autoscaler';
const TEMPLATE = `${PREFIX}/node-template`;
/** AWS allows 50 on a group: four are Muster's names, and one its image. */
const MAX_TAGS = 45;
const MAX_KEY = 128;
/** The image and the kubelet's eviction threshold take the rest. */
const USABLE_DISK = 0.8;

export function autoscalerTags(cluster: string, group: GroupSpec): Record<string, string> {
  if (group.role !== 'worker') return {};
  const resources = {
    'ephemeral-storage': `${Math.floor(kubeletDiskSize(group) * USABLE_DISK)}Gi`,
    ...group.resources,
  };
  return Object.fromEntries([
    [`${PREFIX}/enabled`, 'true'],
    [`${PREFIX}/${cluster}`, 'owned'],
    ...Object.entries({ ...group.labels, [GROUP_LABEL]: group.name }).map(([key, value]) => [
      `${TEMPLATE}/label/${key}`,
      value,
    ]),
    // A key has one tag, so of two effects the one that keeps pods away wins.
    ...group.taints
      .toSorted((a, b) => Number(b.effect === 'PreferNoSchedule') - Number(a.effect === 'PreferNoSchedule'))
      .map(({ key, value = '', effect }) => [`${TEMPLATE}/taint/${key}`, `${value}:${effect}`]),
    ...Object.entries(resources).map(([name, quantity]) => [`${TEMPLATE}/resources/${name}`, quantity]),
  ]);
}

/** A Node's ephemeral storage is the file system of the kubelet's folder, wherever images are kept. */
function kubeletDiskSize({ volumes = [], diskSize }: GroupSpec): number {
  return volumes.findLast(({ mountPath }) => isWithin('/var/lib/kubelet', mountPath))?.size ?? diskSize;
}

/** Empty for a group that can launch both types. */
export function capacityTypeTag({ role, isSpot, onDemandBase = 0, maxSize }: GroupSpec): Record<string, string> {
  if (role !== 'worker' || (onDemandBase > 0 && onDemandBase < maxSize)) return {};
  const labels = Object.entries(capacityTypeLabel(isSpot && onDemandBase === 0));
  return Object.fromEntries(labels.map(([key, value]) => [`${TEMPLATE}/label/${key}`, value]));
}

export function tagConflicts(cluster: string, group: GroupSpec): Problem[] {
  const path = group.role === 'worker' ? ['nodeGroups', group.name] : ['controlPlane'];
  const keys = Object.keys(autoscalerTags(cluster, group));
  const long = keys.find((key) => key.length > MAX_KEY);
  if (long) return [{ path, message: `needs the tag ${long}; AWS allows ${MAX_KEY} characters: shorten that key` }];
  const own = Object.keys(group.tags ?? {}).filter((key) => key !== 'Name').length;
  // An instance has no tags for the autoscaler, but one more of Muster's, and one for each volume.
  const volumes = group.role === 'control-plane' ? 1 : (group.volumes?.length ?? 0);
  const excess = own + Math.max(keys.length, 1 + volumes) - MAX_TAGS;
  if (excess <= 0) return [];
  const what =
    own > 0 ? 'each of tags, and for each label, taint, resource and volume' : 'each label, taint and resource';
  return [{ path, message: `needs a tag for ${what}; AWS allows 50: drop ${excess}` }];
}
