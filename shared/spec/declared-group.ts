/** What only the stack knows of an Auto Scaling group. It is in a tag, so a deploy changes both in the same step. */
export const DECLARED_TAG = 'muster/declared';

/** The properties, as CloudFormation names them, that the status compares with the stack. */
export const COMPARED_PROPERTIES = [
  'MinSize',
  'MaxSize',
  'LaunchTemplate',
  'MixedInstancesPolicy',
  'VPCZoneIdentifier',
  'HealthCheckType',
  'NewInstancesProtectedFromScaleIn',
  'MaxInstanceLifetime',
  'CapacityRebalance',
] as const;

export type ComparedProperty = (typeof COMPARED_PROPERTIES)[number];

export interface DeclaredGroup {
  readonly templateId: string;
  readonly version: string;
  /** Empty when they do not fit in the tag. */
  readonly subnetIds: readonly string[];
  /** What the app sets itself, with an Aspect or an override. */
  readonly overridden: readonly string[];
}

/** A tag holds 256 characters. The template's id and version take up to 32, and each subnet 25. */
const MAX_LISTS_LENGTH = 220;
const SUBNET_LENGTH = 25;

export function formatDeclared({ templateId, version, subnetIds, overridden }: DeclaredGroup): string {
  const fits = subnetIds.length * SUBNET_LENGTH + overridden.join().length <= MAX_LISTS_LENGTH;
  return [templateId, version, fits ? subnetIds.join() : '', overridden.join()].join('/');
}

export function parseDeclared(tag: string): DeclaredGroup | undefined {
  const [templateId, version, ...lists] = tag.split('/');
  const [subnetIds = [], overridden = []] = lists.map((list) => list.split(',').filter(Boolean));
  return templateId && version ? { templateId, version, subnetIds, overridden } : undefined;
}
