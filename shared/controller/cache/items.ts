/** A write-through cache of some of the table's partitions, for one invocation. */
import { byId, copyPartition, type Item, type Key, type Table, withCopies } from '../../clients/aws/table.ts';
import { type Clock, SECOND } from '../../core/clock.ts';

/** No other function changes these while the lease is held. The limit is for a person who edits the table. */
const MAX_OWN_AGE = 30 * SECOND;
const MAX_OTHERS_AGE = SECOND;

export interface CachedPartitions {
  /** Those in which only this lane writes the items that it reads. */
  readonly own: readonly { readonly partition: string }[];
  /** Those of which it does no harm to see a change a second late. */
  readonly others?: readonly { readonly partition: string }[];
}

export interface CachedTable extends Table {
  /** Items expire only here, and together. So what a pass reads later is never older than what it read first. */
  beginPass(isWoken: boolean): void;
}

interface Partition {
  /** Undefined for an id that is known to have no item. */
  readonly items: Map<string, Item | undefined>;
  /** So that a read can tell whether a write overtook it. */
  writes: number;
  isListed: boolean;
}

export function cacheItems(table: Table, clock: Clock, { own, others = [] }: CachedPartitions): CachedTable {
  const kinds = [
    { names: namesOf(own), maxAge: MAX_OWN_AGE, since: clock.now() },
    { names: namesOf(others), maxAge: MAX_OTHERS_AGE, since: clock.now() },
  ];
  const partitions = new Map<string, Partition>();

  function cached(name: string): Partition | undefined {
    if (!partitions.has(name) && kinds.some(({ names }) => names.includes(name)))
      partitions.set(name, { items: new Map(), writes: 0, isListed: false });
    return partitions.get(name);
  }

  async function getMany(keys: readonly Key[], read: (missing: Key[]) => Promise<Item[]>): Promise<Item[]> {
    const known: Item[] = [];
    const missing: { key: Key; kept?: Partition; writes?: number }[] = [];
    for (const key of keys) {
      const kept = cached(key.partition);
      const item = kept?.items.get(key.id);
      if (item) known.push(item);
      else if (!kept?.isListed && !kept?.items.has(key.id)) missing.push({ key, kept, writes: kept?.writes });
    }
    if (missing.length === 0) return known;
    const found = await read(missing.map(({ key }) => key));
    const byKey = new Map(found.map((item) => [`${item.partition}/${item.id}`, item]));
    for (const { key, kept, writes } of missing) {
      if (kept && kept.writes === writes) kept.items.set(key.id, byKey.get(`${key.partition}/${key.id}`));
    }
    return [...known, ...found];
  }

  return {
    last: table.last,
    get: async (key) => (await getMany([key], async () => [await table.get(key)].filter((item) => !!item)))[0],
    getMany: (keys) => getMany(keys, table.getMany),
    async list(name) {
      const kept = cached(name);
      if (kept?.isListed) return [...kept.items.values()].filter((item) => !!item).sort(byId);
      const writes = kept?.writes;
      const items = await table.list(name);
      if (!kept || kept.writes !== writes) return items;
      kept.items.clear();
      for (const item of items) kept.items.set(item.id, item);
      kept.isListed = true;
      return items;
    },
    async write(writes, fence) {
      const changes = withCopies(writes).map((write) =>
        'put' in write ? { key: write.put, item: write.put } : { key: write.remove, item: undefined },
      );
      try {
        await table.write(writes, fence);
      } catch (error) {
        // A transaction that timed out may have been made all the same.
        for (const { key } of changes) partitions.delete(key.partition);
        throw error;
      }
      for (const { key, item } of changes) {
        const kept = cached(key.partition);
        kept?.items.set(key.id, item);
        if (kept) kept.writes++;
      }
    },
    beginPass(isWoken) {
      const now = clock.now();
      for (const kind of kinds.filter(({ since, maxAge }) => isWoken || now >= since + maxAge)) {
        kind.since = now;
        for (const name of kind.names) partitions.delete(name);
      }
    },
  };
}

function namesOf(collections: CachedPartitions['own']): string[] {
  return collections.flatMap(({ partition }) => [partition, copyPartition(partition)]);
}
