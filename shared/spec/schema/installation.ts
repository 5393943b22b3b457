/** The settings that concern a stack's creation. */
import { z } from 'zod';
import { matching } from './fields.ts';

const startFrom = z.strictObject(
  {
    authorities: matching(
      /^arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+-\w{6}$/,
      "write the whole ARN of the old stack's secret",
    ),
    backups: matching(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "write the name of the old stack's bucket"),
    snapshot: matching(/^\d{8}T\d{6}\.\d{3}Z$/, 'write a snapshot id like 20301224T181500.250Z').optional(),
  },
  'write a mapping of authorities and backups',
);

export const installationKeys = {
  checkVpc: z.boolean('use true or false').optional(),
  startFrom: startFrom.optional(),
};

export type StartFrom = z.output<typeof startFrom>;

export interface InstallationSpec {
  readonly checkVpc?: boolean;
  readonly startFrom?: StartFrom;
}
