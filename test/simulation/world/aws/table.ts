/** The table and its lease items, with the conditions that the real adapters put on their writes. */
import { recordAction, writeTo } from '../../../../lab/cloud/iam/used-actions.ts';
import type { Leases } from '../../../../shared/clients/aws/leases.ts';
import {
  copyPartition,
  type Item,
  type Key,
  type LeaseName,
  leaseKey,
  type Table,
  withCopies,
} from '../../../../shared/clients/aws/table.ts';
import { decodeBody } from '../../../../shared/store/field-names.ts';
import { partitionsWrittenBy, type Writer } from '../../../../shared/store/writers.ts';

export interface MemoryTable {
  readonly table: Table;
  readonly leases: Leases;
  /** Called before each write by a lane. It may return an error that rejects the write. */
  refusal?: () => Error | undefined;
  /** Called with each item before it is stored. */
  onPut?: (item: Item) => void;
  /** The records of one partition, read at once. A copy stands in for an item that was deleted. */
  records<T>(partition: string): T[];
  items(): Item[];
  /** Every item, leases too, as a person sees it in the console. */
  keys(): Key[];
  delete(key: Key): void;
}

interface LeaseItem {
  holder?: string;
  heldUntil?: number;
  wakes: number;
}

const MAX_ITEM_BYTES = 400_000;
const MAX_TRANSACTION_ITEMS = 100;

const bodies = new WeakMap<Item, unknown>();

/** The checks read the same items after every step. */
function decoded(partition: string, item: Item): unknown {
  if (!bodies.has(item)) bodies.set(item, decodeBody(partition, item.body));
  return bodies.get(item);
}

export function memoryTable(): MemoryTable {
  const partitions = new Map<string, Map<string, Item>>();
  const leaseItems = new Map<LeaseName, LeaseItem>();
  const itemsOf = (partition: string): Map<string, Item> =>
    partitions.get(partition) ?? (partitions.set(partition, new Map()).get(partition) as Map<string, Item>);
  const leaseOf = (lane: LeaseName): LeaseItem =>
    leaseItems.get(lane) ?? (leaseItems.set(lane, { wakes: 0 }).get(lane) as LeaseItem);
  const get = ({ partition, id }: Key): Item | undefined => itemsOf(partition).get(id);
  const inOrder = (items: Map<string, Item>): Item[] => [...items.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
  const list = (partition: string): Item[] => inOrder(itemsOf(partition));

  function admit(): void {
    const refusal = memory.refusal?.();
    if (refusal) throw refusal;
  }

  const table: Table = {
    get: async (key) => get(key),
    getMany: async (keys) => keys.flatMap((key) => get(key) ?? []),
    list: async (partition) => list(partition),
    last: async (partition, count) => list(partition).reverse().slice(0, count),
    async write(given, fence) {
      const writes = withCopies(given);
      if (fence) admit();
      const keys = writes.map((write) => ('put' in write ? write.put : write.remove));
      const isValid =
        new Set(keys.map(({ partition, id }) => `${partition}/${id}`)).size === writes.length &&
        writes.length + (fence ? 1 : 0) <= MAX_TRANSACTION_ITEMS &&
        writes.every((write) => 'remove' in write || write.put.body.length < MAX_ITEM_BYTES);
      if (!isValid) throw namedError('ValidationException', 'the transaction is too large, or names an item twice');
      const isStale = writes.some(
        ({ ifBody }, index) => ifBody !== undefined && ifBody !== (get(keys[index] as Key)?.body ?? null),
      );
      if (isStale || (fence && leaseOf(fence.lane).holder !== fence.holder)) {
        throw namedError('TransactionCanceledException', 'Transaction cancelled [ConditionalCheckFailed]');
      }
      for (const write of writes) {
        if ('put' in write) memory.onPut?.(write.put);
        if ('put' in write) itemsOf(write.put.partition).set(write.put.id, write.put);
        else itemsOf(write.remove.partition).delete(write.remove.id);
      }
    },
  };

  const leases: Leases = {
    async acquire({ lane, holder }, now, until) {
      admit();
      const item = leaseOf(lane);
      if (item.holder !== undefined && item.holder !== holder && (item.heldUntil ?? 0) >= now) return undefined;
      return Object.assign(item, { holder, heldUntil: until, wakes: item.wakes + 1 }).wakes;
    },
    async renew({ lane, holder }, until) {
      admit();
      const item = leaseOf(lane);
      return item.holder === holder ? Object.assign(item, { heldUntil: until }).wakes : undefined;
    },
    async countWake(lane) {
      admit();
      const item = leaseOf(lane);
      if (item.holder !== undefined) item.wakes++;
      return item.holder !== undefined;
    },
    async release({ lane, holder }, wakes) {
      admit();
      const item = leaseOf(lane);
      if (item.holder !== holder || item.wakes !== wakes) return false;
      leaseItems.set(lane, { wakes });
      return true;
    },
    isHeld: async (lane, now) => (leaseOf(lane).heldUntil ?? 0) >= now,
  };

  const memory: MemoryTable = {
    table,
    leases,
    items: () => [...partitions.keys()].flatMap(list),
    keys: () => [...memory.items(), ...[...leaseItems.keys()].map(leaseKey)],
    delete: ({ partition, id }) => void (partition === 'lease' ? leaseItems : itemsOf(partition)).delete(id as never),
    records: (partition) =>
      inOrder(new Map([...itemsOf(copyPartition(partition)), ...itemsOf(partition)])).map(
        (item) => decoded(partition, item) as never,
      ),
  };
  return memory;
}

/** The table as IAM lets one function use it. Its writes go into the ledger of grants. */
export function tableOf(writer: Writer, table: Table): Table {
  const granted = partitionsWrittenBy(writer);
  return {
    ...table,
    async write(writes, fence) {
      const partitions = withCopies(writes).map((write) => ('put' in write ? write.put : write.remove).partition);
      for (const partition of partitions) recordAction(writer, writeTo(partition));
      const denied = partitions.find((partition) => !granted.includes(partition));
      if (denied)
        throw namedError('AccessDeniedException', `shared/store/writers.ts does not let ${writer} write ${denied}`);
      return table.write(writes, fence);
    },
  };
}

export function namedError(name: string, message: string): Error {
  return Object.assign(new Error(message), { name });
}
