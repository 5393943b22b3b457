/** What a deleted stack kept. Its `Kept` output, and `teardown.json` in its bucket, name the secret and the bucket. */
import { z } from 'zod';
import { matching } from './fields.ts';

export const startFromKeys = {
  /** The ARN of the secret with the old stack's certificate authorities. */
  authorities: matching(
    /^arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+-\w{6}$/,
    "write the whole ARN of the old stack's secret",
  ),
  /** The name of the bucket with its snapshots. */
  backups: matching(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "write the name of the old stack's bucket"),
  /** A snapshot's id. @default the newest that is valid */
  snapshot: matching(/^\d{8}T\d{6}\.\d{3}Z$/, 'write a snapshot id like 20301224T181500.250Z').optional(),
};

export const startFrom = z.strictObject(startFromKeys, 'write a mapping of authorities and backups');

export type StartFrom = z.output<typeof startFrom>;
