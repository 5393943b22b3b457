/** A budget is honoured until the drain's deadline, less the grace period that a pod needs before it. */

import type { Pod } from '../../../shared/clients/kubernetes.ts';
import type { Condemnation } from '../../../shared/records/requests.ts';
import { groupNamed } from '../../../shared/spec/spec.ts';
import { endpointsOf } from '../kubernetes/controllers.ts';
import { budgetsOver, isFinished } from '../kubernetes/eviction.ts';
import { keyOf, type StoredPod } from '../kubernetes/store.ts';
import { cluster, isForeign, isFormer, isRestoring, isTearingDown, stateOf } from '../world/truth.ts';
import type { World } from '../world/world.ts';
import { completionIn } from './hooks.ts';
import { LONGEST_PASS } from './tolerances.ts';

const NEVER = Number.POSITIVE_INFINITY;

interface Sentence {
  forcibleSince: number;
  reclaimAt: number;
  lastSeenAt: number;
}

export function checkBudgets(world: World, inStateSince: (id: string) => number): void {
  const { clock } = world;
  const sentenceOn = trackCondemnations(world);
  const readyNodes = (): string[] =>
    (cluster(world)?.store.nodes.list() ?? []).flatMap(({ name, isReady }) => (isReady ? name : []));
  const terminatingSince = new Map<string, number>();

  function timeLeft(id: string): number {
    if (stateOf(world, id)?.startsWith('Terminating') && !terminatingSince.has(id)) {
      terminatingSince.set(id, inStateSince(id));
    }
    const { forcibleSince = NEVER, reclaimAt = NEVER } = sentenceOn(id) ?? {};
    const timeout = groupNamed(world.spec, world.hosts.all.get(id)?.group ?? '')?.drainTimeout ?? 0;
    return Math.min(Math.min(terminatingSince.get(id) ?? NEVER, forcibleSince) + timeout, reclaimAt) - clock.now();
  }

  function checkMove(pod: StoredPod, isDeletion: boolean): void {
    if (pod.belongsToNode) world.violate(`${pod.name} was moved, though it belongs to its node`);
    const state = stateOf(world, pod.node);
    if (!state || !world.hosts.all.get(pod.node)?.isOn) return;
    const isCondemned = clock.now() - (sentenceOn(pod.node)?.lastSeenAt ?? -NEVER) < LONGEST_PASS;
    if (!state.startsWith('Terminating') && !isCondemned) world.violate(`${pod.name} was moved off a node that stays`);
    if (timeLeft(pod.node) <= pod.gracePeriod || state === 'Terminating:Proceed') return;
    if (isDeletion) world.violate(`${pod.name} was deleted before its time`);
    else if (asksToStay(pod)) world.violate(`${pod.name} was evicted, though it asked to stay`);
    else if (lacksSuccessor(world, pod)) world.violate(`${pod.name} was evicted before its successor served`);
  }

  /** On a node without a kubelet, nothing ever reports that a pod has stopped. */
  function needsMoreTime(pod: StoredPod): boolean {
    const store = cluster(world)?.store;
    if (!store || pod.belongsToNode || isFinished(pod)) return false;
    if (pod.toleratesCordon && budgetsOver(store, pod).length === 0) return false;
    return readyNodes().includes(pod.node) || (pod.stopsBy ?? NEVER) > clock.now();
  }

  world.wire.witness((call) => {
    const { name, args } = call;
    if (name === 'kubernetes.evict' || name === 'kubernetes.deletePod') {
      const meant = args[0] as Pod;
      const pod = cluster(world)?.store.pods.get(keyOf(meant));
      // What Muster saw of it counts, since it may have turned Ready meanwhile.
      if (pod?.uid === meant.uid)
        checkMove({ ...pod, isReady: pod.isReady && meant.isReady }, name.endsWith('deletePod'));
    }

    const { host, hook } = completionIn(world, call) ?? {};
    if (hook !== 'terminate' || !host?.isOn || isTearingDown(world) || timeLeft(host.id) <= 0) return;
    // A recovery has stopped its kubelet, or there is no cluster to drain it in.
    if (host.group === 'control-plane' && (isFormer(world, host.id) || isRestoring(world))) return;
    // A foreign Node is never drained, even when a restore has put this machine's kubelet behind it.
    const node = cluster(world)?.store.nodes.get(host.id);
    if (node && isForeign(world, node)) return;
    const pods = cluster(world)?.store.pods.list() ?? [];
    const pod = pods.find((each) => each.node === host.id && needsMoreTime(each));
    if (pod) world.violate(`${host.id} was let go before its deadline, with ${pod.name} still on it`);
  });
}

function trackCondemnations({ wire, storage, clock }: World): (id: string) => Sentence | undefined {
  const sentences = new Map<string, Sentence>();

  function look(): void {
    const now = clock.now();
    for (const { instanceId, mayForce, reclaimAt = NEVER } of storage.records<Condemnation>('condemnation')) {
      const before = sentences.get(instanceId);
      const forcibleSince = Math.min(before?.forcibleSince ?? NEVER, mayForce ? now : NEVER);
      sentences.set(instanceId, {
        forcibleSince,
        reclaimAt: Math.min(reclaimAt, before?.reclaimAt ?? NEVER),
        lastSeenAt: now,
      });
    }
  }

  // No drain begins without a write to the table, and no condemnation ends without one.
  wire.witness(({ name }) => name === 'table.write' && look());
  return (id) => {
    look();
    return sentences.get(id);
  };
}

function asksToStay({ annotations }: StoredPod): boolean {
  return (
    annotations['karpenter.sh/do-not-disrupt'] === 'true' ||
    annotations['cluster-autoscaler.kubernetes.io/safe-to-evict'] === 'false'
  );
}

function lacksSuccessor(world: World, pod: StoredPod): boolean {
  const store = cluster(world)?.store;
  const deployment = store?.deployments.get(keyOf({ namespace: pod.namespace, name: pod.labels.app ?? '' }));
  const hasOptedIn = [deployment, pod].some((each) => each?.annotations['muster/surge-before-drain'] === 'true');
  if (!store || !hasOptedIn || deployment?.replicas !== 1 || !pod.isReady || pod.isTerminating) return false;
  return !endpointsOf(store, pod.namespace).some(
    ({ service, podUid }) => service === deployment.name && podUid !== pod.uid,
  );
}
