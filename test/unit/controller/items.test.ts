import { describe, expect, it } from 'vitest';
import { byId, withCopies } from '../../../shared/clients/aws/table.ts';
import { cacheItems } from '../../../shared/controller/cache/items.ts';
import { SECOND } from '../../../shared/core/clock.ts';

const anItem = (id, body = 'old', partition = 'own') => ({ partition, id, format: 1, body });

function aTable(...items) {
  const nameOf = ({ partition, id }) => `${partition}/${id}`;
  const stored = new Map(items.map((item) => [nameOf(item), item]));
  const state = { now: 0, reads: 0, stored, answered: Promise.resolve(), failure: undefined };
  async function answer(result) {
    state.reads++;
    await state.answered;
    return result;
  }
  const table = {
    get: (key) => answer(stored.get(nameOf(key))),
    getMany: (keys) => answer(keys.flatMap((key) => stored.get(nameOf(key)) ?? [])),
    list: (name) => answer([...stored.values()].filter(({ partition }) => partition === name).sort(byId)),
    async write(writes) {
      for (const { put, remove } of withCopies(writes)) {
        if (put) stored.set(nameOf(put), put);
        else stored.delete(nameOf(remove));
      }
      if (state.failure) throw state.failure;
    },
  };
  const partitions = { own: [{ partition: 'own' }], others: [{ partition: 'others' }] };
  return { state, table, cached: cacheItems(table, { now: () => state.now }, partitions) };
}

describe('a cached partition', () => {
  it("is listed once, and then follows the lane's writes, with its copies", async () => {
    const { state, table, cached } = aTable(anItem('b'), anItem('c'), anItem('d'));
    await Promise.all([cached.list('own'), cached.list('copy#own')]);
    await cached.write([{ put: anItem('a'), hasCopy: true }, { put: anItem('b', 'new') }, { remove: anItem('c') }]);

    const seen = [await cached.list('own'), await cached.list('copy#own'), await cached.get(anItem('unheard of'))];
    expect(state.reads).toBe(2);
    expect(seen).toEqual([await table.list('own'), await table.list('copy#own'), undefined]);
  });

  it('remembers which single items exist, and is not listed from those', async () => {
    const { state, cached } = aTable(anItem('a'), anItem('c'));
    for (let pass = 0; pass < 2; pass++) {
      expect(await cached.getMany([anItem('a'), anItem('b')])).toEqual([anItem('a')]);
    }
    expect(state.reads).toBe(1);
    expect(await cached.list('own')).toEqual([anItem('a'), anItem('c')]);
  });

  it('is read again after a write that failed, since that may have been made', async () => {
    const { state, cached } = aTable(anItem('a'));
    await cached.list('own');
    state.failure = new Error('timed out');
    await expect(cached.write([{ put: anItem('a', 'new') }])).rejects.toThrow('timed out');
    expect(await cached.list('own')).toEqual([anItem('a', 'new')]);
  });

  it.each([
    ['list', (cached) => cached.list('own')],
    ['get', (cached) => cached.get(anItem('a'))],
  ])('keeps a write that overtook a slow %s', async (_, read) => {
    const { state, cached } = aTable(anItem('a'));
    const { promise, resolve } = Promise.withResolvers();
    state.answered = promise;
    const slow = read(cached);
    await cached.write([{ put: anItem('a', 'new') }]);
    resolve();
    await slow;
    expect(await cached.get(anItem('a'))).toEqual(anItem('a', 'new'));
  });
});

it.each([
  { partition: 'own', after: 29 * SECOND, body: 'old' },
  { partition: 'own', after: 30 * SECOND, body: 'new' },
  { partition: 'own', isWoken: true, body: 'new' },
  { partition: 'others', after: 900, body: 'old' },
  { partition: 'others', after: SECOND, body: 'new' },
  { partition: 'uncached', body: 'new' },
])("another writer's change shows as: %j", async ({ partition, after = 0, isWoken, body }) => {
  const { state, table, cached } = aTable(anItem('a', 'old', partition));
  await cached.list(partition);
  await table.write([{ put: anItem('a', 'new', partition) }]);
  state.now = after;
  cached.beginPass(isWoken);
  expect(await cached.list(partition)).toEqual([anItem('a', body, partition)]);
});

it('shows no change without the one that was made before it', async () => {
  const { state, table, cached } = aTable(anItem('a', 'old', 'others'), anItem('a', 'old', 'copy#others'));
  await cached.list('others');
  state.now = 900;
  await cached.list('copy#others');
  await table.write([{ put: anItem('a', 'new', 'others'), hasCopy: true }]);
  state.now = SECOND;
  const bodies = async () =>
    [...(await cached.list('others')), ...(await cached.list('copy#others'))].map(({ body }) => body);

  expect(await bodies()).toEqual(['old', 'old']);
  cached.beginPass(false);
  expect(await bodies()).toEqual(['new', 'new']);
});
