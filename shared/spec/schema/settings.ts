/** What a user may choose. Defaults are applied later, so that the settings hash covers choices alone. */
import { z } from 'zod';
import { DAY, HOUR, MINUTE, SECOND } from '../../core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../core/names.ts';
import { isReservedLabel } from '../labels.ts';
import { ASSUMED_MINOR, NEWEST_MINOR, OLDEST_MINOR } from '../versions/table.ts';
import { minorOf } from '../versions/versions.ts';
import { accessKeys } from './access.ts';
import { chartSource } from './addons.ts';
import { defaultAddons } from './default-addons.ts';
import {
  address,
  awsId,
  cidr,
  count,
  document,
  duration,
  labelKey,
  labelValue,
  matching,
  name,
  taint,
} from './fields.ts';
import { imageKeys, placementKeys, rolloutKeys } from './groups.ts';
import { installationKeys } from './installation.ts';
import { clusterNodeKeys, groupNodeKeys, workerNodeKeys } from './nodes.ts';

const version = matching(/^v?\d+\.\d+\.\d+$/, 'write the full version in quotes, like "1.34.3"').transform((text) =>
  text.replace(/^v/, ''),
);

const kubernetesVersion = version.refine(
  (text) => text.startsWith('1.') && minorOf(text) >= OLDEST_MINOR && minorOf(text) <= ASSUMED_MINOR,
  `Muster runs Kubernetes 1.${OLDEST_MINOR} to 1.${NEWEST_MINOR}, and 1.${ASSUMED_MINOR} with a warning: use a release of 1.${NEWEST_MINOR}`,
);

const INSTANCE_TYPE = /^[a-z][a-z0-9-]*\.(nano|micro|small|medium|large|\d*xlarge|metal(-[a-z0-9]+)?)$/;

const machine = {
  ...rolloutKeys,
  ...groupNodeKeys,
  instanceTypes: z
    .array(matching(INSTANCE_TYPE, 'write an instance type like m7i.large'))
    .min(1, 'name at least one instance type')
    .max(40, 'a group can have 40 at most')
    .refine((types) => new Set(types).size === types.length, 'name each type once')
    .optional(),
  imageId: awsId('ami').optional(),
  diskSize: count(20, 16384).optional(),
  labels: z
    .record(
      labelKey.refine((key) => !isReservedLabel(key), 'Muster or the kubelet sets this label; choose another'),
      labelValue,
    )
    .optional(),
  taints: z.array(taint).optional(),
  drainTimeout: duration(SECOND, 2 * DAY).optional(),
};

const nodeGroup = z.strictObject({
  minSize: count(0, 5000).optional(),
  maxSize: count(1, 5000).optional(),
  capacityType: z.enum(['on-demand', 'spot'], 'use on-demand or spot').optional(),
  maxSurge: count(0, 5000).optional(),
  maxUnavailable: count(0, 5000).optional(),
  forceReplacement: z.boolean('use true or false').optional(),
  ...placementKeys,
  ...workerNodeKeys,
  ...machine,
});

const controlPlane = z.strictObject({
  size: z.literal([1, 3, 5], 'etcd needs an odd number: use 1, 3 or 5').optional(),
  ...machine,
});

export const settingsSchema = z.strictObject({
  name,
  kubernetesVersion,
  controlPlane: controlPlane.optional(),
  nodeGroups: z
    .record(
      name.refine((group) => group !== CONTROL_PLANE_GROUP, 'this name is taken by the control plane'),
      nodeGroup,
    )
    .optional(),
  ...imageKeys,
  ...accessKeys,
  podCidr: cidr.optional(),
  serviceCidr: cidr.optional(),
  serviceAccountIssuer: matching(/^https:\/\/[A-Za-z0-9._~:/-]+$/, 'write an https address').optional(),
  network: z.enum(['cilium', 'none'], 'use cilium or none').optional(),
  networkChart: z
    .strictObject({ ...chartSource, values: document })
    .partial()
    .optional(),
  defaultAddons: defaultAddons.optional(),
  etcdVersion: version.optional(),
  etcdMirror: address.optional(),
  recovery: z.enum(['automatic', 'manual'], 'use automatic or manual').optional(),
  ...clusterNodeKeys,
  kubeProxy: document.optional(),
  ignorePreflightErrors: z.array(matching(/^[A-Za-z0-9][A-Za-z0-9._-]*$/, 'name a kubeadm check')).optional(),
  ...installationKeys,
  timers: z
    .strictObject({
      joinDeadline: duration(10 * SECOND, HOUR).optional(),
      hookTimeout: duration(30 * SECOND, 2 * HOUR).optional(),
      creationDeadline: duration(10 * SECOND, 55 * MINUTE).optional(),
      absenceGrace: duration(10 * SECOND, HOUR).optional(),
      apiDrain: duration(5 * SECOND, HOUR).optional(),
      backupInterval: duration(MINUTE, DAY).optional(),
      unhealthyAfter: duration(10 * SECOND, DAY).optional(),
      revivalDeadline: duration(10 * SECOND, DAY).optional(),
      volumeDetach: duration(SECOND, HOUR).optional(),
      targetDrain: duration(SECOND, HOUR).optional(),
    })
    .optional(),
});

export type Settings = z.output<typeof settingsSchema>;
export type GroupSettings = z.output<typeof nodeGroup>;
export type Taint = z.output<typeof taint>;
