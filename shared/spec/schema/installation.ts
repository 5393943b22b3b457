/** What a deleted stack kept. Its `Kept` output, and `teardown.json` in its bucket, name the secret and the bucket. */
import { z } from 'zod';
import { bucketName, flag, matching } from './fields.ts';

export const startFromKeys = {
  /** The ARN of the secret with the old stack's certificate authorities, or of its replica. */
  authorities: matching(
    /^arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+-\w{6}$/,
    "write the whole ARN of the old stack's secret",
  ),
  /** The name of the bucket with its snapshots, or of its replica. */
  backups: bucketName("write the name of the old stack's bucket"),
  /** A snapshot's id. @default the newest that is valid */
  snapshot: matching(/^\d{8}T\d{6}\.\d{3}Z$/, 'write a snapshot id like 20301224T181500.250Z').optional(),
  /** States that no machine of the old cluster will run again, where Muster cannot confirm that. @default false */
  oldClusterIsGone: flag.optional(),
};

export const startFrom = z.strictObject(startFromKeys, 'write a mapping of authorities and backups');

export type StartFrom = z.output<typeof startFrom>;
