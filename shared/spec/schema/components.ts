/** Settings of the programs that only control planes run. */
import { z } from 'zod';
import { matching } from './fields.ts';
import { argumentsOf, line, refuse } from './node-fields.ts';
import { API_SERVER_ARGUMENTS, CONTROLLER_MANAGER_ARGUMENTS, ETCD_ARGUMENTS, SCHEDULER_ARGUMENTS } from './reserved.ts';

const level = z.enum(
  ['None', 'Metadata', 'Request', 'RequestResponse'],
  'use None, Metadata, Request or RequestResponse',
);
const names = z.array(z.string(), 'write a list').optional();
const omissions = {
  omitStages: z.array(z.enum(['RequestReceived', 'ResponseStarted', 'ResponseComplete', 'Panic'])).optional(),
  omitManagedFields: z.boolean('use true or false').optional(),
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

function secretsIn({
  resources = [],
  nonResourceURLs,
  users,
  userGroups,
  verbs,
  namespaces,
}: AuditRule): 'all' | 'some' | 'none' {
  const entries = resources.filter(
    ({ group = '', resources: kinds = [] }) =>
      ['', '*'].includes(group) && (isEmpty(kinds) || kinds.some((kind) => /^(\*|secrets(\/\*)?)$/.test(kind))),
  );
  if (!isEmpty(nonResourceURLs) || (isEmpty(entries) && !isEmpty(resources))) return 'none';
  const isAnyName = isEmpty(resources) || entries.some(({ resourceNames }) => isEmpty(resourceNames));
  return isAnyName && [users, userGroups, verbs, namespaces].every(isEmpty) ? 'all' : 'some';
}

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
      if (rule.level.startsWith('Request') && secretsIn(rule) !== 'none') {
        const remedy = 'put { level: Metadata, resources: [{ resources: [secrets] }] } before it';
        return refuse(
          context,
          ['rules', index, 'level'],
          rule.level,
          `this would log the contents of Secrets: ${remedy}`,
        );
      }
      if (secretsIn(rule) === 'all') return;
    }
  });

const word = line.min(1, 'write at least one character');
const prefix = word.refine(
  (text) => text !== '-' && !text.startsWith('system:') && !'system:'.startsWith(text),
  'the provider could then name a node or system:masters: use a prefix like "oidc:"',
);

const oidc = z.strictObject({
  issuerUrl: matching(/^https:\/\/[A-Za-z0-9._~:/-]+$/, 'write an https address'),
  clientId: word,
  usernameClaim: word.optional(),
  usernamePrefix: prefix.optional(),
  groupsClaim: word.optional(),
  groupsPrefix: prefix.optional(),
  requiredClaims: z.record(matching(/^[\w.:/-]+$/, 'write the name of a claim'), line).optional(),
  certificateAuthority: matching(
    /^(\s*-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----)+\s*$/,
    'give certificates in PEM, and no key',
  ).optional(),
});

const subjectName = z
  .string('write a DNS name or an IP address')
  .refine(
    (text) =>
      /^(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/.test(text) ||
      z.ipv6().safeParse(text).success,
    'write a DNS name in lower case, or an IP address',
  );

export const componentKeys = {
  apiServer: z
    .strictObject({
      extraArgs: argumentsOf(API_SERVER_ARGUMENTS).optional(),
      extraSans: z.array(subjectName).optional(),
      auditPolicy: auditPolicy.optional(),
      oidc: oidc.optional(),
    })
    .superRefine(({ extraArgs, oidc: login }, context) => {
      const file = extraArgs?.['authentication-config'];
      if (login && file) refuse(context, ['extraArgs', 'authentication-config'], file, 'use either this or oidc');
    })
    .optional(),
  controllerManager: z.strictObject({ extraArgs: argumentsOf(CONTROLLER_MANAGER_ARGUMENTS).optional() }).optional(),
  scheduler: z.strictObject({ extraArgs: argumentsOf(SCHEDULER_ARGUMENTS).optional() }).optional(),
  etcd: z.strictObject({ extraArgs: argumentsOf(ETCD_ARGUMENTS).optional() }).optional(),
};

export type ComponentSettings = z.output<z.ZodObject<typeof componentKeys>>;
