import { z } from 'zod';
import { parseCidr } from '../../shared/core/cidr.ts';
import { addons } from '../../shared/spec/schema/addons.ts';
import { awsId, cidr, hasNoRepeats, matching, subnetIds } from '../../shared/spec/schema/fields.ts';
import { type Declarations, required, setting } from '../../shared/spec/schema/setting.ts';
import { settingsSchema } from '../../shared/spec/schema/settings.ts';
import { zoneCount } from '../../shared/spec/vpc-layout.ts';
import { monitoringKeys } from '../monitoring/settings.ts';

const ZONES = 'use 1, 2 or 3, or list that many different names, like [us-east-1a, us-east-1c]';

const zoneNames = z
  .array(matching(/^[a-z]{2,4}(-[a-z]+)+-\d[a-z]$/, ZONES))
  .min(1, ZONES)
  .max(3, ZONES)
  .refine(hasNoRepeats, ZONES);
const zones = z.union([z.literal([1, 2, 3]), zoneNames], ZONES);

export const vpc = z
  .strictObject({
    /** The id of a VPC of your own. @default a new VPC */
    id: awsId('vpc').optional(),
    /** Private subnets of that VPC, one a zone. A change is refused if it replaces the API's load balancer. */
    subnets: setting('in-place', subnetIds),
    /** The VPC's range: /16 to /22 for a new one. State it for your own, too. @default 10.0.0.0/16 */
    cidr: cidr.optional(),
    /** For a new VPC: 1, 2 or 3 zones, or their names. @default 3 */
    zones: zones.optional(),
    /** For a new VPC: how many NAT gateways. @default one a zone */
    natGateways: setting('in-place', z.literal([1, 2, 3], 'use 1, 2 or 3')),
  })
  .superRefine((value, context) => {
    const refuse = (key: keyof typeof value, message: string): void =>
      context.addIssue({ code: 'custom', path: [key], input: value[key], message });
    if (value.id === undefined) {
      if (value.subnets) refuse('id', 'name the VPC that the subnets are in');
      const prefix = value.cidr ? parseCidr(value.cidr).prefix : 16;
      if ((value.natGateways ?? 1) > zoneCount(value.zones)) refuse('natGateways', 'use at most one a zone');
      if (prefix < 16 || prefix > 22) refuse('cidr', 'a new VPC needs between /16 and /22');
      return;
    }
    if (!value.subnets) refuse('subnets', 'name private subnets of that VPC, one a zone');
    else if (!hasNoRepeats(value.subnets)) refuse('subnets', 'name each subnet once');
    if (!value.cidr) refuse('cidr', "give that VPC's range");
    for (const key of ['zones', 'natGateways'] as const) {
      if (value[key] !== undefined) refuse(key, 'it applies to a new VPC only: remove it, or vpc.id');
    }
  });

/** The keys that `cluster.yaml` adds to the settings. */
export const fileKeys = {
  /** `muster/v1`. In the file only. */
  apiVersion: required('fixed', z.literal('muster/v1', 'this Muster reads muster/v1')),
  /** A new VPC's layout, or a VPC of your own; in an app, `vpc` and `vpcSubnets`. @default a new VPC */
  vpc: setting('fixed', vpc),
  /** The id of the Route 53 hosted zone that gets the record of `apiName`. @default you make the record */
  apiZone: setting('in-place', matching(/^Z[A-Z0-9]{1,31}$/, "write the hosted zone's id, like Z0123456789ABCDEFGHIJ")),
  /** Alarms, the dashboard and the functions' logs. @default a dashboard, and no topic */
  monitoring: setting('in-place', z.strictObject(monitoringKeys)),
  /** Each a `helmChart`, `manifest`, `manifestFile` or `serviceAccount`, by name; in an app, `addHelmChart` and the like. */
  addons: setting('in-place', addons),
} satisfies Declarations<'in-place' | 'fixed'>;

export const configSchema = settingsSchema.extend(fileKeys);

export type Config = z.output<typeof configSchema>;
