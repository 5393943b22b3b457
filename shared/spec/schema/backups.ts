/** How long snapshots are kept, and where they are copied to. */
import { z } from 'zod';
import { HOUR } from '../../core/clock.ts';
import { MAX_RETENTION } from '../defaults.ts';
import { bucketName, duration, matching } from './fields.ts';

export const replicaKeys = {
  /** The name of a versioned bucket that holds no other cluster's snapshots. */
  bucket: bucketName("write the bucket's name alone, like shop-backups"),
  /** Where the certificate authorities are replicated to, usually the bucket's region. It cannot be the cluster's. */
  region: matching(/^[a-z]{2,4}(-[a-z]+)+-\d$/, 'write a region like eu-west-1'),
  /** The account that owns the bucket. It may then read the certificate authorities. @default the cluster's */
  account: matching(/^\d{12}$/, 'write the 12 digits in quotes, like "123456789012"').optional(),
  /** The ARN of a key in `region` for the authorities' replica. `account` needs one that it may use. @default aws/secretsmanager */
  kmsKey: matching(
    /^arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:key\/[\w-]+$/,
    "write the key's ARN, not an alias",
  ).optional(),
};

const replica = z.strictObject(replicaKeys, 'write a mapping of bucket and region');

export type Replica = z.output<typeof replica>;

export const backupKeys = {
  /** How long snapshots are kept. Fewer are kept as they age, and the newest five always. @default 90d */
  retention: duration(HOUR, MAX_RETENTION).optional(),
  /** A bucket in another region or account that gets every new snapshot. @default nothing is replicated */
  replicateTo: replica.optional(),
};

export const backups = z.strictObject(backupKeys);
