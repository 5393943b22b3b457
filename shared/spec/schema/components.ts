/** Settings of the programs that only control-plane nodes run. */
import { z } from 'zod';
import { flag, httpsAddress, matching } from './fields.ts';
import { argumentsOf, line, refuse } from './node-fields.ts';
import { API_SERVER_ARGUMENTS, CONTROLLER_MANAGER_ARGUMENTS, ETCD_ARGUMENTS, SCHEDULER_ARGUMENTS } from './reserved.ts';
import { type Declarations, setting } from './setting.ts';

const level = z.enum(
  ['None', 'Metadata', 'Request', 'RequestResponse'],
  'use None, Metadata, Request or RequestResponse',
);
const names = z.array(z.string(), 'write a list').optional();
const omissions = {
  omitStages: z.array(z.enum(['RequestReceived', 'ResponseStarted', 'ResponseComplete', 'Panic'])).optional(),
  omitManagedFields: flag.optional(),
};

const auditRule = z.strictObject({
  level,
  users: names,
  userGroups: names,
  verbs: names,
  namespaces: names,
  nonResourceURLs: names,
  resources: z
    .array(z.strictObject({ group: z.string().optional(), resources: names, resourceNames: names }))
    .optional(),
  ...omissions,
});

type AuditRule = z.output<typeof auditRule>;

const isEmpty = (list: readonly unknown[] = []): boolean => list.length === 0;

function secretsMatchedBy(rule: AuditRule): 'all' | 'some' | 'none' {
  const { resources = [], nonResourceURLs, users, userGroups, verbs, namespaces } = rule;
  const entries = resources.filter(
    ({ group = '', resources: kinds = [] }) =>
      ['', '*'].includes(group) && (isEmpty(kinds) || kinds.some((kind) => /^(\*|secrets(\/\*)?)$/.test(kind))),
  );
  if (!isEmpty(nonResourceURLs) || (isEmpty(entries) && !isEmpty(resources))) return 'none';
  const isAnyName = isEmpty(resources) || entries.some(({ resourceNames }) => isEmpty(resourceNames));
  return isAnyName && [users, userGroups, verbs, namespaces].every(isEmpty) ? 'all' : 'some';
}

const LOGS_SECRETS =
  'this would log the contents of Secrets: put { level: Metadata, resources: [{ resources: [secrets] }] } before it';

const auditPolicy = z
  .strictObject({
    apiVersion: z.literal('audit.k8s.io/v1', 'use audit.k8s.io/v1').optional(),
    kind: z.literal('Policy', 'use Policy').optional(),
    rules: z.array(auditRule, 'write a list of rules').min(1, 'give at least one rule; { level: None } logs nothing'),
    ...omissions,
  })
  .superRefine(({ rules }, context) => {
    // The first rule that matches a request decides.
    for (const [index, rule] of rules.entries()) {
      if (rule.level.startsWith('Request') && secretsMatchedBy(rule) !== 'none') {
        return refuse(context, ['rules', index, 'level'], rule.level, LOGS_SECRETS);
      }
      if (secretsMatchedBy(rule) === 'all') return;
    }
  });

const word = line.min(1, 'write at least one character');
const prefix = word.refine(
  (text) => text !== '-' && !text.startsWith('system:') && !'system:'.startsWith(text),
  'the provider could then name a node or system:masters: use a prefix like "oidc:"',
);

export const oidcKeys = {
  /** The provider's https address. */
  issuerUrl: httpsAddress,
  /** The audience that its tokens must name. */
  clientId: word,
  /** The claim with the user's name. @default sub */
  usernameClaim: word.optional(),
  /** Put before each user's name. @default oidc: */
  usernamePrefix: prefix.optional(),
  /** The claim with the user's groups. @default no groups */
  groupsClaim: word.optional(),
  /** Put before each group's name. @default oidc: */
  groupsPrefix: prefix.optional(),
  /** Claims that a token must have, with their values. */
  requiredClaims: z.record(matching(/^[\w.:/-]+$/, 'write the name of a claim'), line).optional(),
  /** The authority of the provider's certificate, in PEM. @default the public authorities */
  certificateAuthority: matching(
    /^(\s*-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----)+\s*$/,
    'give certificates in PEM, and no key',
  ).optional(),
};

const subjectName = z
  .string('write a DNS name or an IP address')
  .refine(
    (text) =>
      /^(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/.test(text) ||
      z.ipv6().safeParse(text).success,
    'write a DNS name in lower case, or an IP address',
  );

export const apiServerKeys = {
  /** Arguments, like `kubeletExtraArgs`. Muster adds `NodeRestriction` to `enable-admission-plugins`. */
  extraArgs: argumentsOf(API_SERVER_ARGUMENTS).optional(),
  /** More names and addresses for its serving certificate. */
  extraSans: z.array(subjectName).optional(),
  /** An audit Policy. @default the metadata of every request but the cluster's own reads and heartbeats */
  auditPolicy: auditPolicy.optional(),
  /** An OpenID Connect provider whose users may log in. */
  oidc: z.strictObject(oidcKeys).optional(),
};

const apiServer = z.strictObject(apiServerKeys).superRefine(({ extraArgs, oidc: login }, context) => {
  const file = extraArgs?.['authentication-config'];
  if (login && file) refuse(context, ['extraArgs', 'authentication-config'], file, 'use either this or oidc');
});

const controllerManager = z.strictObject({ extraArgs: argumentsOf(CONTROLLER_MANAGER_ARGUMENTS).optional() });

const dnsName = matching(
  /^(?=.{1,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/,
  'write a DNS name in lower case, like k8s.example.com, with no scheme, port or final dot',
);

export const componentKeys = {
  /** A DNS name of yours for the API. Only control-plane nodes are replaced for it. @default the load balancer's */
  apiName: setting('replaces-nodes', dnsName),
  /** The API server's settings. Only control-plane nodes are replaced for them. */
  apiServer: setting('replaces-nodes', apiServer),
  /** The controller manager's `extraArgs`. Only control-plane nodes are replaced for them. */
  controllerManager: setting('replaces-nodes', controllerManager),
  /** The scheduler's `extraArgs`. Only control-plane nodes are replaced for them. */
  scheduler: setting('replaces-nodes', z.strictObject({ extraArgs: argumentsOf(SCHEDULER_ARGUMENTS).optional() })),
  /** etcd's `extraArgs`. Only control-plane nodes are replaced for them. */
  etcd: setting('replaces-nodes', z.strictObject({ extraArgs: argumentsOf(ETCD_ARGUMENTS).optional() })),
} satisfies Declarations<'replaces-nodes'>;

export type ComponentSettings = z.output<z.ZodObject<typeof componentKeys>>;
