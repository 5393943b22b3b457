/** A cluster is initialised once, and two etcd clusters never serve under one name. */
import { isRunning } from '../../../../lab/light/etcd-membership.ts';
import { isInitialised } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';

export function checkInit(world: World): () => void {
  world.hosts.listeners.push(({ id }, action) => {
    if (action === 'found' && isInitialised(world)) world.violate(`${id} initialised a cluster that was initialised`);
  });
  return () => {
    const { clusters } = world.network;
    if (clusters.length < 2) return;
    const firstNodes = clusters.filter(({ etcd }) => etcd.members.some(isRunning)).map(({ firstNode }) => firstNode);
    if (firstNodes.length > 1) world.violate(`two etcd clusters run, from ${firstNodes.join(' and ')}`);
  };
}
