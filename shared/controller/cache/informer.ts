/** Objects of one kind, listed once and then kept up to date by a watch. */
import pLimit from 'p-limit';
import { chunks } from '../../clients/aws/aws.ts';
import type { OnChange, Watch } from '../../clients/kubernetes/types.ts';
import { type Clock, SECOND, sleep } from '../../core/clock.ts';
import { fullName } from '../../core/names.ts';

/** A write that changed nothing has no event. */
const OWN_WRITE_TIMEOUT = SECOND;

/** A failed request costs only the keys that were loaded with it. */
const KEYS_PER_LOAD = 100;

export interface Named {
  readonly namespace?: string;
  readonly name: string;
}

export interface Informer<T extends Named> {
  /** Starts the watch unless it is open. What an earlier watch kept is dropped, since it may have missed changes. */
  start(): Promise<void>;
  /** The objects under these index keys. `list` is called for the keys that are not kept yet. */
  read(keys: readonly string[], list: (keys: string[]) => Promise<readonly T[]>): Promise<T[]>;
  /** Holds the next read back until the watch has shown the write. `hasChanged` says whether there was one. */
  write<Result>(object: Named, call: () => Promise<Result>, hasChanged?: (result: Result) => boolean): Promise<Result>;
  forget(key: string): void;
  close(): void;
}

export function createInformer<T extends Named>(
  clock: Clock,
  openWatch: (onChange: OnChange<T>) => Promise<Watch>,
  indexKeyOf: (object: T) => string,
  onChange: OnChange<T>,
): Informer<T> {
  const inTurn = pLimit(1);
  const index = new Map<string, Map<string, T>>();
  const unseenWrites = new Set<string>();
  let allWritesSeen = new AbortController();
  let duringList: Parameters<OnChange<T>>[] | undefined;
  let watch: Watch | undefined;
  let isClosed = false;

  function keep(object: T, isDeleted = false): void {
    const objects = index.get(indexKeyOf(object));
    if (isDeleted) objects?.delete(fullName(object));
    else objects?.set(fullName(object), object);
  }

  function receive(object: T, isDeleted: boolean): void {
    keep(object, isDeleted);
    duringList?.push([object, isDeleted]);
    if (unseenWrites.delete(fullName(object)) && unseenWrites.size === 0) allWritesSeen.abort();
    onChange(object, isDeleted);
  }

  async function start(): Promise<void> {
    if (watch?.isOpen()) return;
    index.clear();
    watch = await openWatch(receive);
    if (isClosed) watch.close();
  }

  async function awaitOwnWrites(): Promise<void> {
    allWritesSeen = new AbortController();
    if (unseenWrites.size > 0 && watch?.isOpen()) await sleep(clock, OWN_WRITE_TIMEOUT, allWritesSeen.signal);
    unseenWrites.clear();
  }

  /** The watch began before the list, so its events, applied in order, end at the list's state or a later one. */
  async function load(keys: string[], list: (keys: string[]) => Promise<readonly T[]>): Promise<void> {
    duringList = [];
    try {
      const listed = await list(keys);
      for (const key of keys) index.set(key, new Map());
      for (const object of listed) keep(object);
      for (const change of duringList) keep(...change);
    } finally {
      duringList = undefined;
    }
  }

  return {
    start: () => inTurn(start),
    read: (keys, list) =>
      inTurn(async () => {
        await awaitOwnWrites();
        await start();
        const wanted = [...new Set(keys)];
        const missing = wanted.filter((key) => !index.has(key));
        for (const some of chunks(missing, KEYS_PER_LOAD)) await load(some, list);
        return wanted.flatMap((key) => [...(index.get(key)?.values() ?? [])]);
      }),
    async write(object, call, hasChanged = () => true) {
      // The event can come before the response.
      unseenWrites.add(fullName(object));
      let isSeenLater = false;
      try {
        const result = await call();
        isSeenLater = hasChanged(result);
        return result;
      } finally {
        if (!isSeenLater) unseenWrites.delete(fullName(object));
      }
    },
    forget: (key) => void index.delete(key),
    close() {
      isClosed = true;
      watch?.close();
    },
  };
}
