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

const A_PERMISSION_SET = "name Identity Center's roles by their permissionSet";

export const roleArn = z
  .string(A_ROLE)
  .regex(/^[^*]*$/, {
    error: `IAM takes no wildcard in a principal: name each role, or ${A_PERMISSION_SET}`,
    abort: true,
  })
  .regex(ROLE_ARN_PATTERN, { error: A_ROLE, abort: true })
  .refine(
    (arn) => !arn.includes('/AWSReservedSSO_') || /:role\/.+\/AWSReservedSSO_.+_[0-9a-f]+$/.test(arn),
    `${A_PERMISSION_SET}, or write the whole ARN, with its path /aws-reserved/sso.amazonaws.com/ and its suffix`,
  );

export const permissionSetName = matching(
  /^(?!AWSReservedSSO_)[\w+=,.@-]{1,32}$/,
  "write the permission set's own name, like Developers, without its role's prefix and suffix",
);

export const accessPolicyKeys = {
  /** Kubernetes' ClusterRole of that name: `view`, `edit`, `admin` or `cluster-admin`. */
  policy: z.enum(['view', 'edit', 'admin', 'cluster-admin'], 'use view, edit, admin or cluster-admin'),
  /** Where it applies. A namespace is created if it is missing, and never removed. @default the whole cluster */
  namespaces: z
    .array(
      matching(/^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/, 'name each namespace in full: RBAC takes no pattern'),
      'list namespaces, like [shop]',
    )
    .min(1, 'name a namespace, or leave the key out for the whole cluster')
    .optional(),
};

export const accessKeys = {
  /** What it may do in Kubernetes, as a list of `{ policy, namespaces }`. Muster makes the bindings. */
  accessPolicies: z.array(z.strictObject(accessPolicyKeys), 'write a list, like [{ policy: view }]').optional(),
  /** Kubernetes groups of its sessions, which you bind yourself. `kubeadm:cluster-admins` may do anything. */
  groups: z.array(group, 'list Kubernetes groups, like [kubeadm:cluster-admins]').optional(),
  /** Whether it may also run the commands that change something, such as `muster restore`. @default false */
  operator: flag.optional(),
  /** Whether it may run `muster shell`, as root on any node. That is full control of the cluster. @default false */
  shell: flag.optional(),
};
export const accessOptions = z.strictObject(accessKeys);

export const granteeKeys = {
  /** The ARN of an IAM role in the cluster's account. Give this or `permissionSet`. */
  role: roleArn.optional(),
  /** The name of a permission set of IAM Identity Center. */
  permissionSet: permissionSetName.optional(),
};

const accessEntry = z
  .strictObject({ ...granteeKeys, ...accessKeys })
  .superRefine(({ role, permissionSet }, context) => {
    if ((role === undefined) !== (permissionSet === undefined)) return;
    const message = role ? 'give a role or a permissionSet, not both' : `${A_ROLE}, or give a permissionSet`;
    context.addIssue({ code: 'custom', path: ['role'], input: role, message });
  });
export type AccessEntry = z.output<typeof accessEntry>;

export const accessList = z
  .array(accessEntry, 'write a list of { role, accessPolicies }')
  .refine(
    (all) => hasNoRepeats(all.flatMap(({ role, permissionSet }) => (role ? roleKey(role) : permissionSet) ?? [])),
    'list each role once, and each permission set',
  );

/** What the access function knows of an entry. */
export interface AccessGrant extends Pick<AccessEntry, 'role' | 'permissionSet'> {
  readonly groups: readonly string[];
}

/** The group that an entry's policies are bound to. It is the entry's own, so that its rights end with its bindings. */
export function policyGroupOf({ role = '', permissionSet }: Pick<AccessEntry, 'role' | 'permissionSet'>): string {
  return permissionSet ? `muster:permission-set:${permissionSet}` : `muster:role:${role.split('/').at(-1)}`;
}

export function grantOf(
  entry: Omit<AccessEntry, 'groups'> & Partial<AccessGrant>,
  own = policyGroupOf(entry),
): AccessGrant {
  const { role, permissionSet, groups = [], accessPolicies = [] } = entry;
  return { role, permissionSet, groups: accessPolicies.length > 0 ? [...groups, own] : groups };
}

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

export function accessSizeProblems(entries: readonly (AccessEntry | AccessGrant)[]): Problem[] {
  const grants = entries.map((entry) => grantOf(entry));
  const index = grants.findIndex((_, last) => JSON.stringify(grants.slice(0, last + 1)).length > MAX_GRANTS_LENGTH);
  const message = `has no room for role number ${index + 1}; let people share roles, or shorten the groups' names`;
  return index < 0 ? [] : [{ path: ['access'], message }];
}
