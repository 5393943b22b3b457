/** CloudFormation's template, and the order of its resources. */
import { invalid, unsupported } from '../cloud/errors.ts';

export type Properties = Readonly<Record<string, unknown>>;

export interface Definition {
  readonly Type: string;
  readonly Properties?: Properties;
  readonly Condition?: string;
  readonly DependsOn?: string | readonly string[];
  readonly DeletionPolicy?: string;
  readonly UpdateReplacePolicy?: string;
  readonly Metadata?: Properties;
}

export interface Output {
  readonly Value: unknown;
  readonly Description?: string;
  readonly Condition?: string;
  readonly Export?: { readonly Name: string };
}

export interface Template {
  readonly Resources: Readonly<Record<string, Definition>>;
  readonly Description?: string;
  readonly Parameters?: Readonly<Record<string, { readonly Type: string; readonly Default?: string | number }>>;
  readonly Conditions?: Properties;
  readonly Mappings?: Readonly<Record<string, Readonly<Record<string, Properties>>>>;
  readonly Outputs?: Readonly<Record<string, Output>>;
}

export function unknownKeys(object: object, known: readonly string[]): string[] {
  return Object.keys(object).filter((key) => !known.includes(key));
}

export function requireOnly(where: string, object: object, supported: readonly string[]): void {
  const others = unknownKeys(object, supported);
  if (others.length > 0) throw unsupported(`${others.join(', ')} in ${where}`);
}

/** The resources that each one must come after. Throws for a template that CloudFormation would refuse. */
export function dependenciesOf(template: Template): Map<string, string[]> {
  const graph = new Map<string, string[]>();
  for (const [id, definition] of Object.entries(template.Resources)) {
    const named = [...referencesIn(definition.Properties), ...[definition.DependsOn ?? []].flat()];
    const resources = named.filter((name) => !name.startsWith('AWS::') && !template.Parameters?.[name]);
    const missing = resources.find((name) => !template.Resources[name]);
    if (missing) throw invalid(`Template format error: ${id} refers to ${missing}, which the template does not have`);
    graph.set(id, [...new Set(resources)]);
  }
  return inDependencyOrder(graph);
}

export function referencesIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  if ('Ref' in value) return [String(value.Ref)];
  if ('Fn::GetAtt' in value) return [String((value['Fn::GetAtt'] as unknown[])[0])];
  return Object.values(value).flatMap(referencesIn);
}

function inDependencyOrder(graph: ReadonlyMap<string, string[]>): Map<string, string[]> {
  const ordered = new Map<string, string[]>();
  function visit(id: string, path: readonly string[]): void {
    if (path.includes(id))
      throw invalid(`Circular dependency between resources: ${path.slice(path.indexOf(id)).join(', ')}`);
    if (ordered.has(id)) return;
    const before = graph.get(id) ?? [];
    for (const next of before) visit(next, [...path, id]);
    ordered.set(id, before);
  }
  for (const id of graph.keys()) visit(id, []);
  return ordered;
}
