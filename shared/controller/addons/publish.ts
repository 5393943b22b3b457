/** Publishes an add-on for its lane. The spec says whether one of its own is wanted, so deleting its stack uninstalls nothing. */
import type { AddonProperties } from '../../api/addon-resources.ts';
import { fillBlank } from '../../api/blanks.ts';
import type { Stack } from '../../clients/aws/stack.ts';
import type { Table } from '../../clients/aws/table.ts';
import type { Clock } from '../../core/clock.ts';
import { contentHash } from '../../core/documents.ts';
import { isStackRollingBack } from '../../core/stack-status.ts';
import { chartsOf } from '../../spec/spec.ts';
import { dependencyProblem, ownershipProblem } from '../../store/addon-conflicts.ts';
import type { ContentBucket } from '../../store/addon-contents.ts';
import { inventoryOf } from '../../store/addon-objects.ts';
import { pack, parseContent, unpack } from '../../store/packed.ts';
import {
  type AddonOptions,
  addonContents,
  type Declaration,
  DROPPED_KEPT_FOR,
  declarations,
  droppedAddons,
} from '../../store/table/addons.ts';
import { readSpec } from '../../store/table/spec.ts';

export interface Publisher {
  readonly clock: Clock;
  readonly table: Table;
  readonly contents: ContentBucket;
  /** The stack that declares the add-on, and its name if that is not the cluster's own. */
  readonly stack: Stack;
  readonly stackName?: string;
}

/** Its message is for the user, and trying again would not help. */
export class AddonConflict extends Error {}

export async function publishAddon(publisher: Publisher, properties: AddonProperties): Promise<Declaration> {
  const { table, contents, stack, stackName } = publisher;
  const { Name: name, Terms, Content = '', Asset, Blanks = [], DependsOn: dependsOn } = properties;
  const content = { ...((Asset ? await contents.readAsset(Asset) : unpack(Content)) as object), dependsOn };
  for (const blank of Blanks) fillBlank(content, blank);
  const parsed = parseContent(content);
  const options: AddonOptions = JSON.parse(Terms);
  const isInBucket = Asset && true;
  const declaration = {
    ...inventoryOf(name, parsed),
    ...options,
    stack: stackName,
    isInBucket,
    hash: contentHash(parsed),
  };

  const all = await declarations.list(table);
  const problem = await conflictOf(declaration, all, table);
  // A rollback that is refused leaves the stack stuck.
  if (problem && !isStackRollingBack(await stack.status())) throw new AddonConflict(`the add-on ${name} ${problem}`);
  if (isInBucket) await contents.write(name, parsed);
  await table.write([
    declarations.put(name, declaration),
    isInBucket ? addonContents.remove(name) : addonContents.put(name, { packed: pack(parsed) }),
    droppedAddons.remove(name),
  ]);
  if (!isInBucket && all.some((each) => each.name === name && each.isInBucket)) await contents.remove(name);
  return declaration;
}

/** A stack's own add-ons are not compared: the synthesis has done that, and an update may move objects between them. */
async function conflictOf(addon: Declaration, all: readonly Declaration[], table: Table): Promise<string | undefined> {
  const others = all.filter(({ stack }) => stack !== addon.stack);
  if (!addon.stack) return ownershipProblem(addon, others);
  const network = chartsOf((await readSpec(table)).spec).map((chart) => inventoryOf(chart.release, { chart }));
  return ownershipProblem(addon, [...network, ...others]) ?? dependencyProblem(addon, all);
}

/** False if the add-on is another stack's, as when a creation that was refused rolls back. */
export async function unpublishAddon(publisher: Publisher, { Name: name, Terms }: AddonProperties): Promise<boolean> {
  const { clock, table, contents, stackName: stack } = publisher;
  const declared = await declarations.get(table, name);
  if (declared && declared.stack !== stack) return false;
  const { isRetained }: AddonOptions = JSON.parse(Terms);
  if (declared?.isInBucket) await contents.remove(name);
  await table.write([
    declarations.remove(name),
    addonContents.remove(name),
    droppedAddons.put(name, { name, stack, isRetained }, clock.now() + DROPPED_KEPT_FOR),
  ]);
  return true;
}
