/** The lab refuses what it does not model in a resource of Muster's. In any other, it goes on without that part. */
import { SPEC_RESOURCE } from '../../shared/api/custom-resources.ts';
import { arn } from '../cloud/account.ts';
import { AwsError, unsupported } from '../cloud/errors.ts';
import { noOpType, type Physical, type ResourceType, type ResourceTypes } from './resource-type.ts';
import { type Definition, requireOnly, type Template, unknownKeys } from './template.ts';

const ATTRIBUTES = [
  ...['Type', 'Properties', 'Condition', 'DependsOn'],
  ...['DeletionPolicy', 'UpdateReplacePolicy', 'Metadata'],
];

export const NO_OP_TYPE: ResourceType = noOpType([]);

/** The logical ids of all that is inside a `KubeadmCluster`, but for its VPC, to which users add things. */
export function musterResources({ Resources }: Template): Set<string> {
  const places = Object.entries(Resources).map(([id, { Type, Metadata }]) => ({
    id,
    Type,
    path: String(Metadata?.['aws:cdk:path'] ?? id),
  }));
  const clusters = places
    .filter(({ Type }) => Type === SPEC_RESOURCE)
    .map(({ path }) => path.replace(/Spec(\/Default|[0-9A-F]{8})$/, ''));
  const isInside = (path: string): boolean =>
    clusters.some((cluster) => path.startsWith(cluster) && !/^Vpc(?!Check)/.test(path.slice(cluster.length)));
  return new Set(places.filter(({ path }) => isInside(path)).map(({ id }) => id));
}

export function modelOf(types: ResourceTypes, { Type }: Definition): ResourceType | undefined {
  return types[Type.startsWith('Custom::Muster') ? 'Custom' : Type];
}

export function unmodelledProperties(type: ResourceType, { Type, Properties = {} }: Definition): string[] {
  return Type.startsWith('Custom::') ? [] : unknownKeys(Properties, type.properties);
}

export function requireModelled(template: Template, types: ResourceTypes): void {
  const own = musterResources(template);
  for (const [id, definition] of Object.entries(template.Resources).filter(([each]) => own.has(each))) {
    const type = modelOf(types, definition);
    if (!type) throw unsupported(`resources of type ${definition.Type}, such as ${id}`);
    requireOnly(id, definition, ATTRIBUTES);
    const others = unmodelledProperties(type, definition);
    if (others.length > 0) throw unsupported(`${others.join(', ')} in ${id}`);
  }
}

/** Whether a creation failed through the lab's own limits. `isPartial`: the lab had left out something that it needs. */
export function isLimitOfLab(error: unknown, isPartial: boolean): boolean {
  const code = error instanceof AwsError ? error.code : undefined;
  return code === 'UnsupportedInLab' || (isPartial && code !== 'AlreadyExists');
}

/** Other resources can then refer to any attribute of it. */
export function withPlaceholders(physical: Physical, { Type }: Definition): Physical {
  const [, service = '', kind = ''] = Type.toLowerCase().split('::');
  const placeholder = (name: string): string =>
    name.endsWith('Arn') ? arn(service, `${kind}/${physical.id}`) : physical.id;
  return Object.assign(physical, { placeholder });
}
