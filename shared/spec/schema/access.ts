/** Who may use the cluster, and from where. */
import { z } from 'zod';
import { roleKey } from '../../core/names.ts';
import type { Problem } from '../validation/problems.ts';
import { awsId, cidr, matching } from './fields.ts';

const ROLE_ARN_PATTERN = /^arn:aws[a-z-]*:iam::\d{12}:role\/([\x21-\x7e]+\/)?[\w+=,.@-]{1,64}$/;

const group = matching(/^[\w.:@/-]{1,64}$/, 'use up to 64 letters, digits and any of "_.:@/-"').refine(
  (name) => !name.startsWith('system:') || name === 'system:masters',
  'Kubernetes keeps "system:" groups for itself: use kubeadm:cluster-admins, or a name of your own',
);

const A_ROLE = "write a role's ARN, like arn:aws:iam::123456789012:role/Admins";

export const roleArn = z
  .string(A_ROLE)
  .regex(/^[^*]*$/, { error: 'IAM takes no wildcard in a principal: name each role', abort: true })
  .regex(ROLE_ARN_PATTERN, { error: A_ROLE, abort: true })
  .refine(
    (arn) => !arn.includes(':role/AWSReservedSSO_'),
    'write the whole ARN, with its path /aws-reserved/sso.amazonaws.com/',
  );

export const accessOptions = z.strictObject({
  groups: z.array(group, 'list Kubernetes groups, like [kubeadm:cluster-admins]'),
  operator: z.boolean('use true or false').optional(),
});

/** A security group has room for 60 rules. */
const ranges = (most: number) =>
  z
    .array(cidr, 'write a list of ranges')
    .max(most, `list at most ${most} ranges`)
    .refine((all) => new Set(all).size === all.length, 'list each range once');

export const accessKeys = {
  access: z
    .array(
      accessOptions.extend({
        role: roleArn,
      }),
      'write a list of { role, groups }',
    )
    .refine((all) => new Set(all.map(({ role }) => roleKey(role))).size === all.length, 'list each role once')
    .optional(),
  endpointAccess: z
    .strictObject({
      privateCidrs: ranges(50).optional(),
      publicCidrs: ranges(50).optional(),
      publicSubnetIds: z
        .array(awsId('subnet'))
        .min(1, 'name at least one subnet')
        .refine((all) => new Set(all).size === all.length, 'name each subnet once')
        .optional(),
    })
    .optional(),
  nodeAccess: z
    .strictObject({ cidrs: ranges(5).optional(), fromPods: z.boolean('use true or false').optional() })
    .optional(),
};

export interface NetworkAccess {
  readonly endpointAccess?: z.output<typeof accessKeys.endpointAccess>;
  readonly nodeAccess?: z.output<typeof accessKeys.nodeAccess>;
}

/** What is left of the 4 KB that Lambda has for a function's variables. */
const ROOM_FOR_GRANTS = 3200;

export function accessSizeProblems(entries: readonly { role: string; groups: readonly string[] }[]): Problem[] {
  const grants = entries.map(({ role, groups }) => ({ role, groups }));
  const index = grants.findIndex((_, last) => JSON.stringify(grants.slice(0, last + 1)).length > ROOM_FOR_GRANTS);
  const message = `has no room for role number ${index + 1}; let people share roles, or shorten the groups' names`;
  return index < 0 ? [] : [{ path: ['access'], message }];
}
