/** The add-ons that a user declares. They are stored outside the spec, because every pass of every lane reads that. */
import { z } from 'zod';
import { document, flag, labelKey, labelValue, matching } from './fields.ts';
import { itemsOf } from './lists.ts';

/** Helm's own limit for a release. */
export const MAX_ADDON_NAME = 53;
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
  /** An `https://` chart repository, or the `oci://` folder that holds the chart. Only ECR may need a login. */
  repository: matching(/^(https?|oci):\/\/[A-Za-z0-9._~:/-]+$/, 'write an http, https or oci address'),
  /** The chart's name. */
  chart: matching(/^[a-z0-9][a-z0-9._-]*$/, 'write the name of a chart'),
  /** The chart's version. */
  version: matching(/^v?\d[A-Za-z0-9.+-]*$/, 'write a chart version in quotes, like "1.2.3"'),
};

export const localPath = matching(
  /^(?![a-z]+:\/\/)./,
  'write the path of a file or a folder; download what has an address, and commit it',
);

export const addonKeys = {
  /** Add-ons that must be ready before this one is applied, and that stay until it is gone. */
  dependsOn: z.array(z.string('name an add-on'), 'write a list of names, like [cert-manager]').optional(),
  /** With `retain`, dropping the add-on leaves what it has in the cluster. @default destroy */
  removalPolicy: z.enum(['destroy', 'retain'], 'use destroy or retain').optional(),
};

export const helmChartKeys = {
  /** An `https://` chart repository, or the `oci://` folder that holds the chart. Only ECR may need a login. */
  repository: chartSource.repository.optional(),
  /** The chart's name. */
  chart: chartSource.chart.optional(),
  /** The chart's version. */
  version: chartSource.version.optional(),
  /** A chart's folder or archive, instead of `repository`, `chart` and `version`. */
  chartPath: localPath.optional(),
  /** Leaves out the chart's `crds/`. @default false */
  skipCrds: flag.optional(),
  /** The Helm release's name. @default the add-on's id, in lower case */
  release: addonName.optional(),
  /** Created if it is missing, and never removed. @default default */
  namespace: dnsLabel.optional(),
  /** Any value may be a token. They are stored in clear, so put no secret in them. */
  values: document.optional(),
};
export const helmChart = z
  .strictObject(helmChartKeys)
  .superRefine((options, context) => {
    const none = z.undefined('chartPath names the chart already: remove one of them').optional();
    const source = z.object(options.chartPath ? { repository: none, chart: none, version: none } : chartSource);
    for (const issue of source.safeParse(options, { reportInput: true }).error?.issues ?? [])
      context.addIssue({ ...issue });
  })
  .meta({
    // The same rule, for the JSON Schema.
    if: { required: ['chartPath'] },
    else: { required: Object.keys(chartSource) },
    dependencies: { chartPath: { properties: { repository: false, chart: false, version: false } } },
  });

export const manifestFileKeys = {
  /** A file of YAML or JSON, or a folder of them with its subfolders, as `kubectl apply` reads them. */
  manifestFile: localPath.optional(),
};

const nameKeys = {
  name: matching(/^(?!\.\.?$)[^/%]+$/, 'give the object a name, without "/" or "%"'),
  namespace: dnsLabel.optional(),
};
const typeKeys = {
  apiVersion: matching(/^([a-z0-9.-]+\/)?[a-z0-9]+$/, 'write a version like v1 or apps/v1'),
  kind: matching(/^[A-Za-z][A-Za-z0-9]*$/, 'write a kind like ConfigMap'),
};
const A_MAPPING = 'write a Kubernetes object as a mapping';

/** What identifies an object. The API server checks the rest of one that comes from a file. */
export const objectHeader = z.object(
  { ...typeKeys, metadata: z.object(nameKeys, 'give the object a name') },
  A_MAPPING,
);

const metadata = objectHeader.shape.metadata.catchall(z.json());

const kubernetesObject = z
  .object({ ...typeKeys, metadata: metadata.partial().optional() }, A_MAPPING)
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
  /** For the service account, beside the one that names its role. */
  annotations: z.record(labelKey, z.string('write text, in quotes')).optional(),
  /** For the service account. */
  labels: z.record(labelKey, labelValue).optional(),
  /** A role that exists, and that trusts the account already. @default a new role */
  roleArn: matching(/^arn:[a-z-]+:iam::\d{12}:role\/\S+$/, "write a role's ARN").optional(),
  statements: z.array(statement, 'write a list of IAM policy statements').optional(),
  managedPolicyArns: z.array(matching(/^arn:[a-z-]+:iam::\w+:policy\/\S+$/, "write a policy's ARN")).optional(),
};
export const serviceAccount = z
  .strictObject(serviceAccountKeys)
  .refine(({ roleArn, statements, managedPolicyArns }) => !roleArn || !(statements || managedPolicyArns), {
    error: 'Muster does not change a role that exists: remove roleArn, or statements and managedPolicyArns',
  });

const kinds = {
  helmChart: helmChart.optional(),
  manifest: manifest.optional(),
  ...manifestFileKeys,
  serviceAccount: serviceAccount.optional(),
};
const ONE_KIND = 'give it exactly one of helmChart, manifest, manifestFile and serviceAccount';

const addon = z
  .strictObject({ ...kinds, ...addonKeys }, ONE_KIND)
  .refine((given) => Object.keys(given).filter((key) => key in kinds).length === 1, ONE_KIND);

/** In the order in which they are applied. */
export const addons = z.record(addonName, addon, 'write a mapping from names to add-ons');

export type AddonsSettings = z.output<typeof addons>;
