/** A machine that starts a cluster holds the only copy of each write, so Muster keeps it once clients can reach it. */
import { isFormer, isTearingDown, targets } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';
import { completionIn } from '../nodes/hooks.ts';

export function checkFirstNode(world: World): () => void {
  const served = new Set<string>();

  world.wire.onWrite((call) => {
    const { host, hook, result } = completionIn(world, call) ?? {};
    if (!host || hook !== 'launch' || result !== 'ABANDON' || !served.has(host.id)) return;
    // A recovery that has overtaken it saves its data first.
    if (host.isDestroyed || isFormer(world, host.id) || isTearingDown(world)) return;
    world.violate(`${host.id} was thrown away, though clients could write to it alone`);
  });

  return () => {
    const firstNode = world.hosts.all.get(world.network.clusters.at(-1)?.firstNode ?? '');
    if (!firstNode || served.has(firstNode.id) || !world.network.isApiReady(firstNode.address)) return;
    // A load balancer with no healthy target sends requests to any.
    const isTarget = targets(world).some(({ address, state }) => address === firstNode.address && state !== 'draining');
    if (isTarget) served.add(firstNode.id);
  };
}
