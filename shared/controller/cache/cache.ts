/** The Kubernetes objects that one invocation keeps, so that in a large cluster a pass reads only what has changed. */
import type { Kubernetes, Node, NodePatch, OnChange, Pod, Watchable, Watched } from '../../clients/kubernetes/types.ts';
import { type Clock, SECOND } from '../../core/clock.ts';
import { fullName } from '../../core/names.ts';
import { createInformer, type Informer } from './informer.ts';

/** Up to this many instances, every pass reads afresh: short lists are cheap, and cannot be stale. */
export const MAX_UNCACHED_INSTANCES = 50;
const STARTS_FOR = 10 * SECOND;
const ALL = 'all';

/** What a lane sees of it. */
export interface Cache {
  /** Turns the cache on, for the rest of the invocation, if the lane looks after that many instances. */
  noteInstances(count: number): void;
  /** Whether it is on, and so new that urgent work should not wait for it to fill. */
  isStarting(): boolean;
  /** Comes before anything that ends a node's pods. Fails if the node has one that the last read did not show. */
  confirmPodsOn(node: string): Promise<void>;
}

export interface InvocationCache extends Cache {
  /** The same API, with its long lists served from the cache while that is on. */
  wrap(kubernetes: Kubernetes): Kubernetes;
  startWatch(resource: Watchable): Promise<void>;
  isOn(): boolean;
  close(): void;
}

type Informers = { readonly [Resource in Watchable]: Informer<Watched[Resource]> };

interface CacheOptions {
  readonly clock: Clock;
  readonly api: () => Kubernetes;
  readonly onChange: (resource: Watchable, ...change: Parameters<OnChange<Watched[Watchable]>>) => void;
  readonly maxUncachedInstances?: number;
}

export function createCache(options: CacheOptions): InvocationCache {
  const { clock, api, maxUncachedInstances = MAX_UNCACHED_INSTANCES } = options;
  const informers = createInformers(options);
  const lastRead = new Map<string, readonly Pod[]>();
  const unconfirmed = new Set<string>();
  const createdAt = clock.now();
  let isOn = false;

  async function podsOn(names: readonly string[], kubernetes: Kubernetes): Promise<Pod[]> {
    const pods = await informers.pods.read(names, kubernetes.podsOn);
    const byNode = Map.groupBy(pods, ({ node }) => node);
    for (const name of names) lastRead.set(name, byNode.get(name) ?? []);
    return pods;
  }

  async function confirmPodsOn(node: string): Promise<void> {
    // After a failure the pods were listed afresh. A second one could let pods that keep coming hold a machine for ever.
    if (!isOn || unconfirmed.delete(node)) return;
    const known = lastRead.get(node);
    try {
      const pods = await api().podsOn([node]);
      const missed = pods.find((pod) => !pod.belongsToNode && !known?.some(({ uid }) => uid === pod.uid));
      // The lane would have read its pods, had it seen the Node.
      if (missed && !known) informers.nodes.forget(ALL);
      if (missed) throw new Error(`pod ${fullName(missed)} has come since the node's pods were read`);
    } catch (error) {
      unconfirmed.add(node);
      informers.pods.forget(node);
      throw error;
    }
  }

  function wrap(kubernetes: Kubernetes): Kubernetes {
    const { nodes, pods, budgets, deployments, signingRequests } = informers;
    return {
      ...kubernetes,
      nodes: (selector) => (selector ? kubernetes.nodes(selector) : nodes.read([ALL], () => kubernetes.nodes())),
      budgets: () => budgets.read([ALL], () => kubernetes.budgets()),
      signingRequests: () => signingRequests.read([ALL], () => kubernetes.signingRequests()),
      podsOn: (names) => podsOn(names, kubernetes),
      deployments(names) {
        const named = new Map(names.map((name) => [fullName(name), name]));
        return deployments.read([...named.keys()], (missing) =>
          kubernetes.deployments(missing.flatMap((key) => named.get(key) ?? [])),
        );
      },
      async patchNode(node, patch) {
        if (addsNoExecute(node, patch)) await confirmPodsOn(node.name);
        return nodes.write(node, () => kubernetes.patchNode(node, patch));
      },
      deleteNode: (node) => nodes.write(node, () => kubernetes.deleteNode(node)),
      patchPod: (pod, patch) => pods.write(pod, () => kubernetes.patchPod(pod, patch)),
      deletePod: (pod, gracePeriod) => pods.write(pod, () => kubernetes.deletePod(pod, gracePeriod)),
      evict: (pod) =>
        pods.write(
          pod,
          () => kubernetes.evict(pod),
          (refusal) => !refusal,
        ),
      decide: (request, ...decision) => signingRequests.write(request, () => kubernetes.decide(request, ...decision)),
      deleteSigningRequest: (request) => signingRequests.write(request, () => kubernetes.deleteSigningRequest(request)),
    };
  }

  return {
    noteInstances(count) {
      isOn ||= count > maxUncachedInstances;
    },
    isStarting: () => isOn && clock.now() < createdAt + STARTS_FOR,
    confirmPodsOn,
    wrap: (kubernetes) => (isOn ? wrap(kubernetes) : kubernetes),
    startWatch: (resource) => informers[resource].start(),
    isOn: () => isOn,
    close() {
      for (const informer of Object.values(informers)) informer.close();
    },
  };
}

function addsNoExecute(node: Node, { taints = [] }: NodePatch): boolean {
  const had = node.taints.map(({ key, value, effect }) => [key, value, effect].join());
  return taints.some(({ key, value, effect }) => effect === 'NoExecute' && !had.includes([key, value, effect].join()));
}

function createInformers({ clock, api, onChange }: CacheOptions): Informers {
  const of = <Resource extends Watchable>(
    resource: Resource,
    indexKeyOf: (object: Watched[Resource]) => string = () => ALL,
  ): Informer<Watched[Resource]> =>
    createInformer(
      clock,
      (receive) => api().watch(resource, receive),
      indexKeyOf,
      (...change) => onChange(resource, ...change),
    );
  return {
    nodes: of('nodes'),
    pods: of('pods', ({ node }) => node),
    budgets: of('budgets'),
    deployments: of('deployments', fullName),
    signingRequests: of('signingRequests'),
  };
}
