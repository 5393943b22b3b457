/** The settings of a group's machines and their placement, and of when they are replaced. */
import { z } from 'zod';
import { DAY, MINUTE } from '../../core/clock.ts';
import { LABEL_KEY_PATTERN } from '../labels.ts';
import { awsId, count, duration, matching } from './fields.ts';

const A_SUBNET = "write an id like subnet-0123456789abcdef0, or a position among the cluster's subnets, from 1";
const A_QUANTITY = 'write a quantity in quotes, like "1" or "16Gi"';

/** For the cluster, and for any group. */
export const imageKeys = {
  ubuntuSerial: matching(
    /^20\d{6}(\.\d+)?$/,
    'write the serial of an Ubuntu image in quotes, like "20260714"',
  ).optional(),
};

/** For any group. */
export const rolloutKeys = {
  ...imageKeys,
  rootDevice: matching(/^\/dev\/[a-z0-9]+$/, 'write a device like /dev/xvda').optional(),
  maxNodeAge: duration(30 * MINUTE, 3650 * DAY).optional(),
};

/** For groups of workers. */
export const placementKeys = {
  subnets: z
    .array(z.union([awsId('subnet', A_SUBNET), count(1, 100)], A_SUBNET))
    .min(1, 'name at least one subnet')
    .optional(),
  targetGroups: z
    .array(matching(/^arn:[a-z-]+:elasticloadbalancing:[^:]+:\d{12}:targetgroup\/\S+$/, "write a target group's ARN"))
    .max(50, 'a group can join 50 at most')
    .optional(),
  resources: z
    .record(
      matching(LABEL_KEY_PATTERN, 'name a resource like nvidia.com/gpu'),
      matching(/^\d+(\.\d+)?([mkMGTP]|[KMGTP]i)?$/, A_QUANTITY),
    )
    .optional(),
};
