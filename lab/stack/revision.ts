/** A template as one operation deploys it: with its parameters, conditions and imports filled in. */
import { parse } from 'yaml';
import { describeError } from '../../shared/core/errors.ts';
import { invalid } from '../cloud/errors.ts';
import type { Tags } from '../cloud/properties.ts';
import { isTrue, type OtherStacks, resolve, type Scope } from './intrinsics.ts';
import { dependenciesOf, requireOnly, type Template } from './template.ts';

/** What a request to create or update a stack holds. */
export interface Submission {
  readonly body: string;
  readonly parameters: Readonly<Record<string, string>>;
  readonly tags: Tags;
}

export interface Revision extends Submission {
  /** Only references to its own resources are left in it. */
  readonly template: Template;
  /** The values of the parameters that name an SSM parameter. */
  readonly resolvedParameters: Readonly<Record<string, string>>;
  readonly imports: ReadonlySet<string>;
}

interface AccountLookup extends OtherStacks {
  parameter(name: string): string | undefined;
}

/** `Rules` holds only CDK's check of its bootstrap version, which the `cdk` command makes too. */
const SECTIONS = [
  ...['Resources', 'Parameters', 'Conditions', 'Mappings', 'Outputs'],
  ...['Description', 'Metadata', 'Rules', 'AWSTemplateFormatVersion'],
];
const MAX_RESOURCES = 500;

function parseTemplate(body: string): Template {
  try {
    // Parsing a large template as YAML takes most of a second.
    return body.trimStart().startsWith('{') ? JSON.parse(body) : parse(body, { schema: 'yaml-1.1' });
  } catch (error) {
    throw invalid(`Template format error: ${describeError(error)}`);
  }
}

/** Throws for what CloudFormation refuses before it changes anything. */
export function revisionOf(stack: Scope['stack'], submission: Submission, account: AccountLookup): Revision {
  const source = parseTemplate(submission.body);
  const count = Object.keys(source?.Resources ?? {}).length;
  if (count === 0) throw invalid('Template format error: At least one Resources member must be defined.');
  if (count > MAX_RESOURCES)
    throw invalid(`Template format error: Number of resources, ${count}, is greater than maximum allowed, 500`);
  requireOnly('the template', source, SECTIONS);

  const { parameters, resolvedParameters, values } = parametersOf(source, submission, account);
  const imports = new Set<string>();
  function exported(name: string): string {
    imports.add(name);
    return account.exported(name);
  }
  const others = { ...account, exported };
  const scope = { stack, template: source, parameters: values, others, physical: () => undefined };
  const template = { Description: source.Description, ...applyConditions(source, scope) };
  dependenciesOf(template);
  return { ...submission, parameters, resolvedParameters, imports, template };
}

function parametersOf(
  { Parameters: declared = {} }: Template,
  submission: Submission,
  account: AccountLookup,
): Pick<Revision, 'parameters' | 'resolvedParameters'> & { values: Record<string, string | string[]> } {
  const parameters: Record<string, string> = {};
  const resolvedParameters: Record<string, string> = {};
  const values: Record<string, string | string[]> = {};
  for (const [name, { Type, Default }] of Object.entries(declared)) {
    const given = submission.parameters[name] ?? Default?.toString();
    if (given === undefined) throw invalid(`Parameters: [${name}] must have values`);
    const isStored = Type.startsWith('AWS::SSM::Parameter::Value');
    const value = isStored ? account.parameter(given) : given;
    if (value === undefined)
      throw invalid(`Unable to fetch parameters [${given}] from parameter store for this account.`);
    parameters[name] = given;
    if (isStored) resolvedParameters[name] = value;
    values[name] = Type.includes('List') ? value.split(',') : value;
  }
  return { parameters, resolvedParameters, values };
}

function applyConditions({ Resources, Outputs = {} }: Template, scope: Scope): Template {
  const wanted = <T extends { Condition?: string }>(all: Readonly<Record<string, T>>): [string, T][] =>
    Object.entries(all).filter(([, { Condition }]) => !Condition || isTrue(Condition, scope));
  const resources = Object.fromEntries(wanted(Resources));
  for (const [id, definition] of Object.entries(resources)) {
    const DependsOn = [definition.DependsOn ?? []].flat().filter((other) => resources[other] || !Resources[other]);
    resources[id] = { ...definition, DependsOn };
  }
  return resolve({ Resources: resources, Outputs: Object.fromEntries(wanted(Outputs)) }, scope) as Template;
}
