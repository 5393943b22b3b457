import { z } from 'zod';
import { parseCidr } from '../../shared/core/cidr.ts';
import { addons } from '../../shared/spec/schema/addons.ts';
import { awsId, cidr, matching } from '../../shared/spec/schema/fields.ts';
import { settingsSchema } from '../../shared/spec/schema/settings.ts';
import { zoneCount } from '../../shared/spec/vpc-layout.ts';
import { monitoringKeys } from '../monitoring/settings.ts';

const ZONES = 'use 1, 2 or 3, or list that many different names, like [us-east-1a, us-east-1c]';

const zoneNames = z
  .array(matching(/^[a-z]{2,4}(-[a-z]+)+-\d[a-z]$/, ZONES))
  .min(1, ZONES)
  .max(3, ZONES)
  .refine((names) => new Set(names).size === names.length, ZONES);
const zones = z.union([z.literal([1, 2, 3]), zoneNames], ZONES);

const vpc = z
  .strictObject({
    id: awsId('vpc').optional(),
    subnets: z.array(awsId('subnet')).min(1, 'name at least one subnet').optional(),
    cidr: cidr.optional(),
    zones: zones.optional(),
    natGateways: z.literal([1, 2, 3], 'use 1, 2 or 3').optional(),
  })
  .superRefine((value, context) => {
    const complain = (key: keyof typeof value, message: string): void =>
      context.addIssue({ code: 'custom', path: [key], input: value[key], message });
    if (value.id === undefined) {
      if (value.subnets) complain('id', 'name the VPC that the subnets are in');
      const prefix = value.cidr ? parseCidr(value.cidr).prefix : 16;
      if ((value.natGateways ?? 1) > zoneCount(value.zones)) complain('natGateways', 'use at most one a zone');
      if (prefix < 16 || prefix > 22) complain('cidr', 'a new VPC needs between /16 and /22');
      return;
    }
    if (!value.subnets) complain('subnets', 'name private subnets of that VPC, one a zone');
    else if (new Set(value.subnets).size < value.subnets.length) complain('subnets', 'name each subnet once');
    if (!value.cidr) complain('cidr', "give that VPC's range");
    for (const key of ['zones', 'natGateways'] as const) {
      if (value[key] !== undefined) complain(key, 'it applies to a new VPC only: remove it, or vpc.id');
    }
  });

export const configSchema = settingsSchema.extend({
  apiVersion: z.literal('muster/v1', 'this Muster reads muster/v1'),
  vpc: vpc.optional(),
  monitoring: monitoringKeys.optional(),
  addons: addons.optional(),
});

export type Config = z.output<typeof configSchema>;
