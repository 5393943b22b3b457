import type * as z from 'zod/mini';
import { copyPartition, type Item, type TableReader, type Write } from '../clients/aws/table.ts';
import { decodeBody, encodeBody } from './field-names.ts';
import type { Stored } from './format.ts';
import { FORMAT, parseStored } from './format.ts';

/** Records of one schema, in one partition of the table. */
export interface Collection<T> {
  get(table: TableReader, id: string): Promise<T | undefined>;
  getMany(table: TableReader, ids: readonly string[]): Promise<T[]>;
  list(table: TableReader): Promise<T[]>;
  last(table: TableReader, count: number): Promise<T[]>;
  put(id: string, value: T, expiresAt?: number): Write;
  remove(id: string): Write;
}

/** For a record that another function writes too: its transaction fails if the record is no longer the one that was read. */
export function ifUnchanged(read: object, write: Write): Write {
  const { partition } = 'put' in write ? write.put : write.remove;
  return { ...write, ifBody: encodeBody(partition, read) };
}

/** Records that nothing else could bring back. Each is stored twice, so that deleting one item loses nothing. */
export interface CopiedCollection<T> extends Collection<T> {
  /** Reads the copies only if one of the `expected` ids is missing, and answers only with theirs. */
  list(table: TableReader, expected?: readonly string[]): Promise<T[]>;
  last(table: TableReader, count: number, readsCopies?: boolean): Promise<T[]>;
}

function openItem<Schema extends z.ZodMiniType>(schema: Schema, item: Item): Stored<Schema> {
  const { partition, id, format, body } = item;
  return parseStored(`the record ${partition}/${id}`, schema, format === FORMAT && decodeBody(partition, body), format);
}

export function collection<Schema extends z.ZodMiniType>(
  partition: string,
  schema: Schema,
): Collection<Stored<Schema>> {
  const open = (item: Item): Stored<Schema> => openItem(schema, item);
  return {
    async get(table, id) {
      const item = await table.get({ partition, id });
      return item && open(item);
    },
    getMany: async (table, ids) => (await table.getMany(ids.map((id) => ({ partition, id })))).map(open),
    list: async (table) => (await table.list(partition)).map(open),
    last: async (table, count) => (await table.last(partition, count)).map(open),
    put(id, value, expiresAt) {
      const item = { partition, id, format: FORMAT, body: encodeBody(partition, value), expiresAt };
      // An item that cannot be read would stop every function that lists its partition.
      open(item);
      return { put: item };
    },
    remove: (id) => ({ remove: { partition, id } }),
  };
}

/** An earlier release changes an item and leaves its copy, so a copy counts only where the item is missing. */
export function copiedCollection<Schema extends z.ZodMiniType>(
  partition: string,
  schema: Schema,
): CopiedCollection<Stored<Schema>> {
  const copies = copyPartition(partition);
  const [own, copied] = [collection(partition, schema), collection(copies, schema)];

  function merge(items: readonly Item[], spare: readonly Item[]): Stored<Schema>[] {
    const ids = new Set(items.map(({ id }) => id));
    const all = [...items, ...spare.filter(({ id }) => !ids.has(id))];
    return all.sort((a, b) => Number(a.id > b.id) - Number(a.id < b.id)).map((item) => openItem(schema, item));
  }

  return {
    ...own,
    get: async (table, id) => (await own.get(table, id)) ?? copied.get(table, id),
    async list(table, expected = []) {
      const items = await table.list(partition);
      const missing = new Set(expected);
      for (const { id } of items) missing.delete(id);
      if (missing.size === 0) return items.map((item) => openItem(schema, item));
      const spare = (await table.list(copies)).filter(({ id }) => missing.has(id));
      return merge(items, spare);
    },
    async last(table, count, readsCopies = true) {
      const [items, spare] = await Promise.all([
        table.last(partition, count),
        readsCopies ? table.last(copies, count) : [],
      ]);
      return merge(items, spare).reverse().slice(0, count);
    },
    put: (id, value, expiresAt) => ({ ...own.put(id, value, expiresAt), hasCopy: true }),
    remove: (id) => ({ ...own.remove(id), hasCopy: true }),
  };
}
