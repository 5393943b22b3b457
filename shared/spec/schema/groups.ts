/** The settings of the control-plane group and of the groups of workers. */
import { z } from 'zod';
import { DAY, HOUR, MINUTE, SECOND } from '../../core/clock.ts';
import { isReservedLabel, LABEL_KEY_PATTERN } from '../labels.ts';
import { awsId, count, duration, flag, hasNoRepeats, labelKey, labelValue, matching, taint } from './fields.ts';
import { nodeKeys } from './nodes.ts';
import { type Declarations, setting } from './setting.ts';

type GroupDeclarations = Declarations<'in-place' | 'later-machines' | 'replaces-machines'>;

const A_SUBNET = "write an id like subnet-0123456789abcdef0, or a position among the cluster's subnets, from 1";
const INSTANCE_TYPE = /^[a-z][a-z0-9-]*\.(nano|micro|small|medium|large|\d*xlarge|metal(-[a-z0-9]+)?)$/;
const TARGET_GROUP = /^arn:[a-z-]+:elasticloadbalancing:[^:]+:\d{12}:targetgroup\/\S+$/;

export const serial = matching(/^20\d{6}(\.\d+)?$/, 'write the serial of an Ubuntu image in quotes, like "20260714"');
const subnet = z.union([awsId('subnet', A_SUBNET), count(1, 100)], A_SUBNET);
const targetGroup = matching(TARGET_GROUP, "write a target group's ARN");
const resourceName = matching(LABEL_KEY_PATTERN, 'name a resource like nvidia.com/gpu');
const quantity = matching(/^\d+(\.\d+)?([mkMGTP]|[KMGTP]i)?$/, 'write a quantity in quotes, like "1" or "16Gi"');
const label = labelKey.refine((key) => !isReservedLabel(key), 'Muster or the kubelet sets this label; choose another');
const instanceTypes = z
  .array(matching(INSTANCE_TYPE, 'write an instance type like m7i.large'))
  .min(1, 'name at least one instance type')
  .max(40, 'a group can have 40 at most')
  .refine(hasNoRepeats, 'name each type once');

/** For every group, beside the node settings. */
export const machineKeys = {
  /** The build of Ubuntu 24.04, like `20260714`. Unused with an `imageId`. @default the cluster's */
  ubuntuSerial: setting('replaces-machines', serial),
  /** The root device of `imageId`. Without an `imageId`, only the default is accepted. @default /dev/sda1 */
  rootDevice: setting('replaces-machines', matching(/^\/dev\/[a-z0-9]+$/, 'write a device like /dev/xvda')),
  /** An older node is replaced. @default no limit */
  maxNodeAge: setting('in-place', duration(30 * MINUTE, 3650 * DAY)),
  /** From an instance's turn to join until it is abandoned, `commands` included. @default `timers.joinDeadline` */
  joinDeadline: setting('in-place', duration(10 * SECOND, HOUR)),
  /** Up to 40, in order of preference, all of one architecture. @default [m7i.large] */
  instanceTypes: setting('replaces-machines', instanceTypes),
  /** An AMI with systemd and the SSM agent. @default Ubuntu 24.04 */
  imageId: setting('replaces-machines', awsId('ami')),
  /** The root volume, in GiB of encrypted gp3. @default 50 */
  diskSize: setting('replaces-machines', count(20, 16384)),
  /** The labels of its Nodes, also those that a kubelet may not set, such as `node-role.kubernetes.io/x`. */
  labels: setting('in-place', z.record(label, labelValue)),
  /** The taints of its Nodes. An empty list means none. @default none for workers, NoSchedule for the control plane */
  taints: setting('in-place', z.array(taint)),
  /** How long PodDisruptionBudgets can hold up a termination. @default 15m */
  drainTimeout: setting('in-place', duration(SECOND, 2 * DAY)),
} satisfies GroupDeclarations;

export const workerKeys = {
  /** The fewest nodes. A deploy changes the group's size only if it is outside the bounds. @default 1 */
  minSize: setting('in-place', count(0, 5000)),
  /** The most nodes. Between the bounds, you or the autoscaler set the size. @default `minSize`, and at least 1 */
  maxSize: setting('in-place', count(1, 5000)),
  /** `on-demand` or `spot`. @default on-demand */
  capacityType: setting('replaces-machines', z.enum(['on-demand', 'spot'], 'use on-demand or spot')),
  /** How many nodes may be replaced at once by launching first. @default 1 */
  maxSurge: setting('in-place', count(0, 5000)),
  /** How many more may be drained before their replacement is Ready. @default 0 */
  maxUnavailable: setting('in-place', count(0, 5000)),
  /** Whether a voluntary replacement deletes the pods that are still blocked at `drainTimeout`. @default false */
  forceReplacement: setting('in-place', flag),
  /** Where it launches; they need a way out. In the file, ids or positions from 1. @default the cluster's subnets */
  subnets: setting('replaces-machines', z.array(subnet).min(1, 'name at least one subnet')),
  /** Target groups of type `instance` that Muster registers its nodes with. In the file, their ARNs. */
  targetGroups: setting('in-place', z.array(targetGroup).max(50, 'a group can join 50 at most')),
  /** What a node offers beyond its instance type, for scaling from zero: `{ 'nvidia.com/gpu': '1' }`. */
  resources: setting('in-place', z.record(resourceName, quantity)),
  /** Taints that a Node starts with. Its launch waits until something in the cluster has removed them. */
  startupTaints: setting('later-machines', z.array(taint)),
} satisfies GroupDeclarations;

export const controlPlaneKeys = {
  /** 1, 3 or 5. Nodes join or leave one at a time, after the stack update. @default 3 */
  size: setting('in-place', z.literal([1, 3, 5], 'etcd needs an odd number: use 1, 3 or 5')),
} satisfies Declarations<'in-place'>;

export const nodeGroup = z.strictObject({ ...workerKeys, ...machineKeys, ...nodeKeys });
export const controlPlane = z.strictObject({ ...controlPlaneKeys, ...machineKeys, ...nodeKeys });
