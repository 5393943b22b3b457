/** Who may use the cluster, and from where. */
import { z } from 'zod';
import { roleKey } from '../../core/names.ts';
import type { Problem } from '../validation/problems.ts';
import { cidr, flag, hasNoRepeats, matching, subnetIds } from './fields.ts';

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

export const accessKeys = {
  /** The Kubernetes groups of the role's sessions. `kubeadm:cluster-admins` may do anything. */
  groups: z.array(group, 'list Kubernetes groups, like [kubeadm:cluster-admins]'),
  /** Whether it may also run the commands that change something, such as `muster restore`. @default false */
  operator: flag.optional(),
};
export const accessOptions = z.strictObject(accessKeys);

export const accessList = z
  .array(accessOptions.extend({ role: roleArn }), 'write a list of { role, groups }')
  .refine((all) => hasNoRepeats(all.map(({ role }) => roleKey(role))), 'list each role once');

/** A security group holds at most 60 rules. */
const ranges = (most: number) =>
  z
    .array(cidr, 'write a list of ranges')
    .max(most, `list at most ${most} ranges`)
    .refine(hasNoRepeats, 'list each range once');

export const endpointAccessKeys = {
  /** Up to 50 ranges that are routed to the VPC, such as a VPN's. */
  privateCidrs: ranges(50).optional(),
  /** Up to 50 ranges on the internet. Listing any adds a second, internet-facing load balancer. */
  publicCidrs: ranges(50).optional(),
  /** The subnets of that load balancer, one a zone. @default the VPC's public subnets */
  publicSubnetIds: subnetIds.refine(hasNoRepeats, 'name each subnet once').optional(),
};

export const nodeAccessKeys = {
  /** Up to 5 ranges that are routed to the VPC, such as a VPN's. */
  cidrs: ranges(5).optional(),
  /** Admits the pod range, which a network without an overlay needs. @default false */
  fromPods: flag.optional(),
};

export interface NetworkAccess {
  readonly endpointAccess?: z.output<z.ZodObject<typeof endpointAccessKeys>>;
  readonly nodeAccess?: z.output<z.ZodObject<typeof nodeAccessKeys>>;
}

/** What is left of the 4 KB that Lambda has for a function's variables. */
const MAX_GRANTS_LENGTH = 3200;

export function accessSizeProblems(entries: readonly { role: string; groups: readonly string[] }[]): Problem[] {
  const grants = entries.map(({ role, groups }) => ({ role, groups }));
  const index = grants.findIndex((_, last) => JSON.stringify(grants.slice(0, last + 1)).length > MAX_GRANTS_LENGTH);
  const message = `has no room for role number ${index + 1}; let people share roles, or shorten the groups' names`;
  return index < 0 ? [] : [{ path: ['access'], message }];
}
