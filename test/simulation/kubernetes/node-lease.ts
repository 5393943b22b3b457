/** What the node lifecycle controller does about a Node whose lease is not renewed. */
import { type Cancel, type Clock, MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { deletePod } from './eviction.ts';
import type { Store, StoredNode } from './store.ts';

const NODE_MONITOR_GRACE = 40 * SECOND;
const UNREACHABLE_TOLERATION = 5 * MINUTE;

/** Cancel it when the kubelet is back. */
export function scheduleLeaseExpiry(store: Store, clock: Clock, { name, uid }: StoredNode): Cancel {
  const pods = () => (store.nodes.get(name)?.uid === uid ? store.pods.on(name) : []);
  const timers = [
    clock.after(NODE_MONITOR_GRACE, () => {
      const node = store.nodes.get(name);
      if (node?.uid !== uid) return;
      store.nodes.put({ ...node, isReady: false, condition: 'Kubelet stopped posting node status.' });
      for (const pod of pods()) store.pods.put({ ...pod, isReady: false });
    }),
    clock.after(NODE_MONITOR_GRACE + UNREACHABLE_TOLERATION, () => {
      for (const pod of pods()) if (!pod.belongsToNode) deletePod(store, pod, pod.gracePeriod);
    }),
  ];
  return () => {
    for (const cancel of timers) cancel();
  };
}
