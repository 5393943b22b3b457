/** The changes that a change set lists. */
import { changedProperties, isCreated, needsReplacement, type Resource } from './deployment.ts';
import { resolve } from './intrinsics.ts';
import type { Physical } from './resource-type.ts';
import type { Revision } from './revision.ts';
import type { Stack } from './stacks.ts';
import { dependenciesOf, type Properties, referencesIn } from './template.ts';

/** As `DescribeChangeSet` has it. */
export interface ResourceChange {
  readonly Action: 'Add' | 'Modify' | 'Remove';
  readonly LogicalResourceId: string;
  readonly ResourceType: string;
  readonly PhysicalResourceId?: string;
  readonly Replacement?: 'True' | 'False' | 'Conditional';
  readonly PolicyAction?: string;
  readonly Scope?: readonly string[];
  readonly Details?: readonly object[];
}

export function changesOf({ stack, live }: Stack, { template }: Revision): ResourceChange[] {
  const changes: ResourceChange[] = [];
  // The resources whose id and attributes are known beforehand.
  const known = new Map<string, Physical>();
  for (const id of dependenciesOf(template).keys()) {
    const { Type = '', Properties = {} } = template.Resources[id] ?? {};
    const current = live.get(id);
    if (!isCreated(current)) {
      changes.push({ Action: 'Add', LogicalResourceId: id, ResourceType: Type });
      continue;
    }
    const change = modification(current, resolve(Properties, { stack, template, physical: (each) => known.get(each) }));
    if (change) changes.push(change);
    if (!change || (change.Replacement === 'False' && !current.type.hasVersions)) known.set(id, current.physical);
  }
  for (const resource of [...live.values()].filter(({ logicalId }) => !template.Resources[logicalId])) {
    const PolicyAction = resource.definition.DeletionPolicy?.startsWith('Retain') ? 'Retain' : 'Delete';
    changes.push({ Action: 'Remove', ...identityOf(resource), PolicyAction });
  }
  return changes;
}

/** Outputs, metadata and the stack's tags count, though they alter no resource here. */
export function changesNothing(stack: Stack, next: Revision): boolean {
  const contentOf = (revision?: Revision): string => JSON.stringify([revision?.template, revision?.tags]);
  return contentOf(stack.revision) === contentOf(next) && changesOf(stack, next).length === 0;
}

function modification(current: Resource, resolved: unknown): ResourceChange | undefined {
  const properties = resolved as Properties;
  const changed = changedProperties(current.properties, properties);
  if (changed.length === 0 && !current.unfinished) return undefined;
  const isStatic = (name: string): boolean => referencesIn(properties[name]).length === 0;
  const replacing = changed.filter((name) => needsReplacement(current, name));
  const Replacement = replacing.length === 0 ? 'False' : replacing.some(isStatic) ? 'True' : 'Conditional';
  const policy = current.definition.UpdateReplacePolicy === 'Retain' ? 'ReplaceAndRetain' : 'ReplaceAndDelete';
  return {
    Action: 'Modify',
    ...identityOf(current),
    Replacement,
    PolicyAction: Replacement === 'True' ? policy : undefined,
    Scope: ['Properties'],
    Details: changed.map((Name) => ({
      Target: { Attribute: 'Properties', Name, RequiresRecreation: replacing.includes(Name) ? 'Always' : 'Never' },
      Evaluation: isStatic(Name) ? 'Static' : 'Dynamic',
      ChangeSource: isStatic(Name) ? 'DirectModification' : 'ResourceReference',
    })),
  };
}

function identityOf({ logicalId, definition, physical }: Resource): Omit<ResourceChange, 'Action'> {
  return { LogicalResourceId: logicalId, ResourceType: definition.Type, PhysicalResourceId: physical.id };
}
