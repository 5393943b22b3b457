/** The add-ons that a user declares. They are stored outside the spec, because every pass of every lane reads that. */
import { z } from 'zod';
import { document, matching } from './fields.ts';
import { itemsOf } from './lists.ts';

/** Helm's own limit for a release. */
export const addonName = matching(
  /^[a-z](?:[a-z0-9-]{0,51}[a-z0-9])?$/,
  'use up to 53 lower-case letters, digits and hyphens, starting with a letter and not ending with a hyphen',
);

export function addonNameOf(id: string): string {
  return id.toLowerCase().replace(/[^a-z0-9]+/g, '-');
}

const dnsLabel = matching(
  /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/,
  'use up to 63 lower-case letters, digits and hyphens, with no hyphen at either end',
);

export const chartSource = {
  /** An `https://` chart repository, or the `oci://` folder that holds the chart. It must need no login. */
  repository: matching(/^(https?|oci):\/\/[A-Za-z0-9._~:/-]+$/, 'write an http, https or oci address'),
  /** The chart's name. */
  chart: matching(/^[a-z0-9][a-z0-9._-]*$/, 'write the name of a chart'),
  /** The chart's version. */
  version: matching(/^v?\d[A-Za-z0-9.+-]*$/, 'write a chart version in quotes, like "1.2.3"'),
};

export const helmChartKeys = {
  ...chartSource,
  /** The Helm release's name. @default the add-on's id, in lower case */
  release: addonName.optional(),
  /** Created if it is missing, and never removed. @default default */
  namespace: dnsLabel.optional(),
  /** Any value may be a token. They are stored in clear, so put no secret in them. */
  values: document.optional(),
};
export const helmChart = z.strictObject(helmChartKeys);

const metadata = z
  .object(
    {
      name: matching(/^(?!\.\.?$)[^/%]+$/, 'give the object a name, without "/" or "%"'),
      namespace: dnsLabel.optional(),
    },
    'give the object a name',
  )
  .catchall(z.json());

const kubernetesObject = z
  .object(
    {
      apiVersion: matching(/^([a-z0-9.-]+\/)?[a-z0-9]+$/, 'write a version like v1 or apps/v1'),
      kind: matching(/^[A-Za-z][A-Za-z0-9]*$/, 'write a kind like ConfigMap'),
      metadata: metadata.partial().optional(),
    },
    'write a Kubernetes object as a mapping',
  )
  .catchall(z.json())
  .superRefine((object, context) => {
    for (const issue of issuesInside(object)) context.addIssue({ ...issue });
  });

/** A List needs no name, but each of its items does. */
function issuesInside(object: object): z.core.$ZodIssue[] {
  const items = itemsOf(object);
  const schema: z.ZodType = z.object(items ? { items: z.array(kubernetesObject) } : { metadata });
  return schema.safeParse(items ? { items } : object, { reportInput: true }).error?.issues ?? [];
}

export const manifest = z
  .array(kubernetesObject, 'write a list of Kubernetes objects')
  .min(1, 'list at least one object');

function oneOrMore(pattern: RegExp, remedy: string): z.ZodUnion<[z.ZodString, z.ZodArray<z.ZodString>]> {
  const one = matching(pattern, remedy);
  return z.union([one, z.array(one).min(1, remedy)], remedy);
}

const A_CONDITION = 'write an operator with a mapping of keys, like StringEquals: { "s3:prefix": home }';

const statement = z.strictObject({
  Sid: matching(/^[A-Za-z0-9]+$/, 'use letters and digits').optional(),
  Effect: z.enum(['Allow', 'Deny'], 'use Allow or Deny'),
  Action: oneOrMore(/^(\*|[a-z0-9-]+:[A-Za-z0-9*]+)$/, 'name an action like s3:GetObject, or list several'),
  Resource: oneOrMore(/^(\*$|arn:)/, 'write an ARN or "*", or list several'),
  Condition: z.record(z.string(), z.record(z.string(), z.json(), A_CONDITION), A_CONDITION).optional(),
});

export const serviceAccountKeys = {
  /** The service account's name. @default the add-on's id, in lower case */
  name: dnsLabel.optional(),
  /** Created if it is missing, and never removed. @default default */
  namespace: dnsLabel.optional(),
  statements: z.array(statement, 'write a list of IAM policy statements').optional(),
  managedPolicyArns: z.array(matching(/^arn:[a-z-]+:iam::\w+:policy\/\S+$/, "write a policy's ARN")).optional(),
};
export const serviceAccount = z.strictObject(serviceAccountKeys);

const ONE_KIND = 'give it exactly one of helmChart, manifest and serviceAccount';

const addon = z
  .strictObject(
    { helmChart: helmChart.optional(), manifest: manifest.optional(), serviceAccount: serviceAccount.optional() },
    ONE_KIND,
  )
  .refine((kinds) => Object.keys(kinds).length === 1, ONE_KIND);

/** In the order in which they are applied. */
export const addons = z.record(addonName, addon, 'write a mapping from names to add-ons');

export type AddonsSettings = z.output<typeof addons>;
