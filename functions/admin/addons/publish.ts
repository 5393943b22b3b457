/** Publishes an add-on for its lane. The spec says whether it is wanted, so deleting a stack uninstalls nothing. */
import type { AddonProperties } from '../../../shared/api/addon-resources.ts';
import { fillBlank } from '../../../shared/api/blanks.ts';
import type { Table } from '../../../shared/clients/aws/table.ts';
import { contentHash } from '../../../shared/core/documents.ts';
import { inventoryOf } from '../../../shared/store/addon-objects.ts';
import { type AddonContent, pack, unpack } from '../../../shared/store/packed.ts';
import { type AddonOptions, addonContents, declarations } from '../../../shared/store/table/addons.ts';

export function publishAddon(table: Table, properties: AddonProperties): Promise<void> {
  const { Name: name, Terms, Content, Blanks = [] } = properties;
  const content = unpack<AddonContent>(Content);
  for (const blank of Blanks) fillBlank(content, blank);
  const options: AddonOptions = JSON.parse(Terms);
  return table.write([
    declarations.put(name, { ...inventoryOf(name, content), ...options, hash: contentHash(content) }),
    addonContents.put(name, { packed: pack(content) }),
  ]);
}

export function unpublishAddon(table: Table, { Name: name }: Pick<AddonProperties, 'Name'>): Promise<void> {
  return table.write([declarations.remove(name), addonContents.remove(name)]);
}
