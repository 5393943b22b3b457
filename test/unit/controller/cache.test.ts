import { describe, expect, it, vi } from 'vitest';
import { createCache, MAX_UNCACHED_INSTANCES } from '../../../shared/controller/cache/cache.ts';
import { SECOND } from '../../../shared/core/clock.ts';
import { flushPromises, virtualClock } from '../../simulation/world/clock.ts';

const aPod = (name, node, more = {}) => ({ namespace: 'shop', name, uid: name, node, ...more });

function aCache(instances = MAX_UNCACHED_INSTANCES + 1) {
  const clock = virtualClock(0);
  const watches = [];
  const api = {
    podsOn: vi.fn(async () => []),
    nodes: vi.fn(async () => []),
    evict: vi.fn(async () => undefined),
    async watch(_resource, send) {
      const watch = { send, isBroken: false, isOpen: () => !watch.isBroken, close: vi.fn() };
      watches.push(watch);
      return watch;
    },
  };
  const cache = createCache({ clock, api: () => api, onChange: () => undefined });
  cache.noteInstances(instances);
  return { clock, cache, api, watches, kubernetes: cache.wrap(api) };
}

describe("a node's pods", () => {
  it('are listed in every pass of a small cluster, with no watch', async () => {
    const { api, watches, kubernetes } = aCache(MAX_UNCACHED_INSTANCES);
    await kubernetes.podsOn(['a']);
    await kubernetes.podsOn(['a']);
    expect([api.podsOn.mock.calls.length, watches.length]).toEqual([2, 0]);
  });

  it("are listed once in a large one, and no other node's are kept", async () => {
    const { api, watches, kubernetes } = aCache();
    await kubernetes.podsOn(['a']);
    watches[0].send(aPod('one', 'a'), false);
    watches[0].send(aPod('other', 'b'), false);
    expect(await kubernetes.podsOn(['a', 'b', 'a'])).toEqual([aPod('one', 'a')]);
    expect(api.podsOn.mock.calls).toEqual([[['a']], [['b']]]);
  });

  it('have the changes that came while they were listed', async () => {
    const { api, watches, kubernetes } = aCache();
    api.podsOn.mockImplementation(async () => {
      watches[0].send(aPod('gone', 'a'), true);
      watches[0].send(aPod('changed', 'a', { isReady: true }), false);
      return [aPod('gone', 'a'), aPod('changed', 'a')];
    });
    expect(await kubernetes.podsOn(['a'])).toEqual([aPod('changed', 'a', { isReady: true })]);
  });

  it('are not known after a broken watch or a failed list, until a list succeeds', async () => {
    const { api, watches, kubernetes } = aCache();
    api.podsOn.mockResolvedValueOnce([aPod('old', 'a')]).mockRejectedValueOnce(new Error('down'));
    await kubernetes.podsOn(['a']);
    watches[0].isBroken = true;
    await expect(kubernetes.podsOn(['a'])).rejects.toThrow('down');
    api.podsOn.mockResolvedValueOnce([aPod('new', 'a')]);
    expect(await kubernetes.podsOn(['a'])).toEqual([aPod('new', 'a')]);
  });

  it('wait for no event after a refused eviction, and not for long after one that changed nothing', async () => {
    const { api, clock, kubernetes } = aCache();
    await kubernetes.podsOn(['a']);
    api.evict.mockResolvedValueOnce({ message: 'no' });
    await kubernetes.evict(aPod('one', 'a'));
    await kubernetes.podsOn(['a']);

    await kubernetes.evict(aPod('one', 'a'));
    const reading = kubernetes.podsOn(['a']).then(clock.now);
    await flushPromises();
    await clock.step(5 * SECOND);
    expect(await reading).toBe(SECOND);
  });

  it('are not listed again for the nodes that came before a failed request', async () => {
    const { api, kubernetes } = aCache();
    const names = Array.from({ length: 101 }, (_, index) => `node-${index}`);
    api.podsOn.mockResolvedValueOnce([]).mockRejectedValueOnce(new Error('reset'));
    await expect(kubernetes.podsOn(names)).rejects.toThrow('reset');
    await kubernetes.podsOn(names);
    expect(api.podsOn).toHaveBeenLastCalledWith(['node-100']);
  });

  it("fail their confirmation once, however many keep coming, and never for a DaemonSet's", async () => {
    const { api, cache, kubernetes } = aCache();
    await kubernetes.podsOn(['a']);
    api.podsOn.mockResolvedValueOnce([aPod('agent', 'a', { belongsToNode: true })]);
    await cache.confirmPodsOn('a');

    api.podsOn.mockImplementation(async () => [aPod(`pod-${api.podsOn.mock.calls.length}`, 'a')]);
    await expect(cache.confirmPodsOn('a')).rejects.toThrow('shop/pod-3 has come');
    expect(await kubernetes.podsOn(['a'])).toMatchObject([{ name: 'pod-4' }]);
    await cache.confirmPodsOn('a');
  });

  it('have the Nodes listed again if they are on one that the cache has missed', async () => {
    const { api, cache, kubernetes } = aCache();
    await kubernetes.nodes();
    api.podsOn.mockResolvedValue([aPod('one', 'new')]);
    api.nodes.mockResolvedValue([{ name: 'new' }]);
    await expect(cache.confirmPodsOn('new')).rejects.toThrow('has come');
    expect(await kubernetes.nodes()).toEqual([{ name: 'new' }]);
  });

  it('are watched no longer than the invocation, though the watch was still starting', async () => {
    const { cache, watches } = aCache();
    const starting = cache.startWatch('pods');
    cache.close();
    await starting;
    expect(watches[0].close).toHaveBeenCalled();
  });
});
