import type { Item, TableReader, Write } from '../clients/table.ts';
import { requireFormat } from './format.ts';

/** Records of one type and format, in one partition of the table. */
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
  return { ...write, ifBody: JSON.stringify(read) };
}

export function collection<T>(partition: string, format: number): Collection<T> {
  function open(item: Item): T {
    requireFormat(`the record ${item.partition}/${item.id}`, item.format, format);
    return JSON.parse(item.body) as T;
  }

  return {
    async get(table, id) {
      const item = await table.get({ partition, id });
      return item && open(item);
    },
    getMany: async (table, ids) => (await table.getMany(ids.map((id) => ({ partition, id })))).map(open),
    list: async (table) => (await table.list(partition)).map(open),
    last: async (table, count) => (await table.last(partition, count)).map(open),
    put: (id, value, expiresAt) => ({ put: { partition, id, format, body: JSON.stringify(value), expiresAt } }),
    remove: (id) => ({ remove: { partition, id } }),
  };
}
