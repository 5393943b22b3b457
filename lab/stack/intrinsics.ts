/** CloudFormation's intrinsic functions. */
import { ACCOUNT, REGION, ZONES } from '../cloud/account.ts';
import { invalid, unsupported } from '../cloud/errors.ts';
import type { Physical } from './resource-type.ts';
import { type Properties, referencesIn, type Template } from './template.ts';

/** Values from other stacks. Both throw for an unknown name. */
export interface OtherStacks {
  exported(name: string): string;
  output(stackName: string, key: string): string;
}

export interface Scope {
  readonly stack: { readonly id: string; readonly name: string };
  readonly template: Template;
  readonly parameters?: Properties;
  readonly others?: OtherStacks;
  physical(logicalId: string): Physical | undefined;
}

type Intrinsic = (items: unknown[], scope: Scope) => unknown;

const FUNCTIONS: Readonly<Record<string, Intrinsic>> = {
  'Fn::And': (items) => items.every(Boolean),
  'Fn::Or': (items) => items.some(Boolean),
  'Fn::Not': ([item]) => !item,
  'Fn::Equals': ([one, other]) => String(one) === String(other),
  'Fn::Base64': ([text]) => Buffer.from(String(text)).toString('base64'),
  'Fn::GetAZs': () => [...ZONES],
  'Fn::Join': ([separator, items]) => [items].flat().join(String(separator)),
  'Fn::Split': ([separator, text]) => String(text).split(String(separator)),
  'Fn::Select': ([index, items]) =>
    [items].flat()[Number(index)] ?? refuse(`Fn::Select cannot select nonexistent value at index ${index}`),
  'Fn::FindInMap': ([map, top, second], { template }) =>
    template.Mappings?.[String(map)]?.[String(top)]?.[String(second)] ??
    refuse(`Unable to get mapping for ${map}::${top}::${second}`),
  'Fn::ImportValue': ([name], { others }) => others?.exported(String(name)),
  'Fn::GetStackOutput': ([source], { others }) => {
    const { StackName, OutputName } = source as Record<'StackName' | 'OutputName', string>;
    return others?.output(StackName, OutputName);
  },
};

/** A call that needs a resource which the scope does not have yet is left as it is, for a later pass. */
export function resolve(value: unknown, scope: Scope): unknown {
  if (Array.isArray(value)) return value.map((item) => resolve(item, scope)).filter((item) => item !== undefined);
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value);
  const [name = '', argument] = (entries.length === 1 && entries[0]) || [];
  if (name === 'Ref' || name.startsWith('Fn::')) return call(name, argument, scope);
  const resolved = entries.map(([key, inner]) => [key, resolve(inner, scope)] as const);
  return Object.fromEntries(resolved.filter(([, inner]) => inner !== undefined));
}

export function isTrue(condition: string, scope: Scope): boolean {
  const rule = scope.template.Conditions?.[condition] ?? refuse(`Unresolved condition dependency ${condition}`);
  const named = JSON.stringify(rule, (_key, inner) => (inner?.Condition ? isTrue(inner.Condition, scope) : inner));
  return resolve(JSON.parse(named), scope) === true;
}

function call(name: string, argument: unknown, scope: Scope): unknown {
  const items: unknown[] = Array.isArray(argument) ? argument : [argument];
  if (name === 'Ref') return reference(String(argument), scope);
  if (name === 'Fn::GetAtt') return attribute(items.join('.'), scope);
  if (name === 'Fn::If') return resolve(items[isTrue(String(items[0]), scope) ? 1 : 2], scope);
  if (name === 'Fn::Sub') return resolve(asJoin(String(items[0]), items[1] as Properties | undefined), scope);
  const known = resolve(items, scope) as unknown[];
  const intrinsic = FUNCTIONS[name];
  return intrinsic && referencesIn(known).length === 0 ? intrinsic(known, scope) : { [name]: known };
}

function asJoin(text: string, variables: Properties = {}): object {
  const parts = text.split(/\$\{([^}]+)\}/).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith('!')) return `\${${part.slice(1)}}`;
    return variables[part] ?? (part.includes('.') ? { 'Fn::GetAtt': part } : { Ref: part });
  });
  return { 'Fn::Join': ['', parts] };
}

function reference(name: string, { stack, parameters, physical }: Scope): unknown {
  if (name === 'AWS::NoValue') return undefined;
  const values: Properties = {
    'AWS::AccountId': ACCOUNT,
    'AWS::Region': REGION,
    'AWS::Partition': 'aws',
    'AWS::URLSuffix': 'amazonaws.com',
    'AWS::NotificationARNs': [],
    'AWS::StackId': stack.id,
    'AWS::StackName': stack.name,
    ...parameters,
  };
  return values[name] ?? physical(name)?.id ?? { Ref: name };
}

function attribute(path: string, scope: Scope): unknown {
  const [logicalId = '', name = ''] = path.split(/\.(.*)/);
  const physical = scope.physical(logicalId);
  if (!physical) return { 'Fn::GetAtt': [logicalId, name] };
  const value = physical.attributes?.[name] ?? physical.placeholder?.(name);
  if (value === undefined) throw unsupported(`the attribute ${name} of ${logicalId}`);
  return value;
}

/** Throws for what `resolve` could not fill in although every resource is there. */
export function requireResolved(properties: Properties): void {
  const text = JSON.stringify(properties);
  const [, name] = /[^\\]"(Fn::\w+)":/.exec(text) ?? [];
  if (name) throw unsupported(name);
  if (text.includes('{{resolve:')) throw unsupported('dynamic references');
}

function refuse(message: string): never {
  throw invalid(`Template error: ${message}`);
}
