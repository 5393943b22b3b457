/** What an Aspect or an escape hatch has changed in a launch template, which counts as a machine setting, or in a group. */
import { type CfnResource, Stack } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type { Document } from '../../shared/core/documents.ts';
import { contentHash } from '../../shared/core/documents.ts';
import { OVERRIDE_PREFIX } from '../../shared/spec/revisions/hashes.ts';

interface Rendered {
  readonly Resources: Readonly<Record<string, { readonly Properties: Document }>>;
}

/** A digest for each field that differs from `own`. Only values that differ count, so Muster's own may move. */
export function overridesIn(template: ec2.CfnLaunchTemplate, own: object): Record<string, string> {
  const stack = Stack.of(template);
  const before = new Map(leavesOf(stack.resolve(own)));
  const after = new Map(leavesOf(propertiesOf(template).LaunchTemplateData));
  const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
    (path) => before.get(path) !== after.get(path) && !path.startsWith('TagSpecifications'),
  );
  const fields: Record<string, Document> = {};
  for (const path of changed) {
    const key = OVERRIDE_PREFIX + path.split('.')[0];
    fields[key] = { ...fields[key], [path]: after.get(path) ?? null };
  }
  return Object.fromEntries(Object.entries(fields).map(([key, values]) => [key, contentHash(values)]));
}

/** Those of `names` in which the resource differs from `own`, its props. CDK spells their names in another case. */
export function overriddenProps(resource: CfnResource, own: object, names: readonly string[]): string[] {
  const [before = [], after = []] = [Stack.of(resource).resolve(own), propertiesOf(resource)].map((properties) =>
    leavesOf(properties).flatMap(([path, value]) => (value === undefined ? [] : `${path.toLowerCase()}.=${value}`)),
  );
  const changed = [
    ...before.filter((leaf) => !after.includes(leaf)),
    ...after.filter((leaf) => !before.includes(leaf)),
  ];
  return names.filter((name) => changed.some((leaf) => leaf.startsWith(`${name.toLowerCase()}.`)));
}

/** Nothing public shows a resource with its property overrides applied. */
function propertiesOf(resource: CfnResource): Document {
  const rendered: Rendered = Stack.of(resource).resolve(
    (resource as unknown as { _toCloudFormation(): object })._toCloudFormation(),
  );
  return Object.values(rendered.Resources)[0]?.Properties ?? {};
}

/** By paths in CloudFormation's spelling. */
function leavesOf(value: unknown, path: readonly string[] = []): [string, unknown][] {
  if (typeof value !== 'object' || value === null) return [[path.join('.'), value]];
  return Object.entries(value).flatMap(([key, inner]) =>
    leavesOf(inner, [...path, key.charAt(0).toUpperCase() + key.slice(1)]),
  );
}
