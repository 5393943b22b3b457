/** A List, such as a RoleList, stands for its items. */

import type { Document } from '../../core/documents.ts';
import { isMapping } from '../../core/documents.ts';

/** The items of a list of one kind need not repeat it. Undefined for any other object, whatever its kind is called. */
export function itemsOf(object: unknown): unknown[] | undefined {
  if (!isMapping(object)) return undefined;
  const { apiVersion, kind, metadata, items } = object;
  if (typeof kind !== 'string' || !kind.endsWith('List') || !Array.isArray(items)) return undefined;
  if (kind === 'List') return items;
  if (isMapping(metadata) && 'name' in metadata) return undefined;
  const implied: Document = { apiVersion, kind: kind.replace(/List$/, '') };
  return items.map((item) => (isMapping(item) ? { ...implied, ...item } : item));
}

export function withoutLists(objects: readonly unknown[]): unknown[] {
  return objects.flatMap((object) => {
    const items = itemsOf(object);
    return items ? withoutLists(items) : [object];
  });
}
