/** The attach-detach controller. It leaves alone the volumes that a test has put on a Node itself. */
import type { V1PersistentVolume, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import type { ObjectName } from '../../../shared/clients/kubernetes/types.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { isFinished } from './eviction.ts';
import type { Store, StoredNode } from './store.ts';

const PREFIX = 'kubernetes.io/csi/ebs.csi.aws.com^claim-';
const FORCED_DETACH_AFTER = 6 * MINUTE;

/** A claim that was never applied has a volume all the same. */
export function volumeBehind({ manifests }: Store, { namespace, name }: ObjectName): string {
  const claim = manifests.get(`PersistentVolumeClaim ${name}`) as V1PersistentVolumeClaim | undefined;
  const volume = manifests.get(`PersistentVolume ${claim?.spec?.volumeName}`) as V1PersistentVolume | undefined;
  const csi = volume?.spec?.csi;
  return csi ? `kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}` : `${PREFIX}${namespace}-${name}`;
}

/** Returns a function to call whenever pods or Nodes have changed. */
export function manageVolumes(store: Store): () => void {
  const unusedSince = new Map<string, number>();
  let isDue = false;

  function mayDetach(node: StoredNode, volume: string): boolean {
    const key = `${node.uid} ${volume}`;
    const now = store.clock.now();
    const since = unusedSince.get(key) ?? now;
    const canUnmount = node.isReady || node.taints.some(({ key }) => key === 'node.kubernetes.io/out-of-service');
    const isOver = now - since >= (canUnmount ? store.delays.detach : FORCED_DETACH_AFTER);
    if (isOver) unusedSince.delete(key);
    else unusedSince.set(key, since);
    return isOver;
  }

  return function reconcile() {
    const users = store.pods.withClaims().filter((pod) => !isFinished(pod));
    for (const node of store.nodes.list()) {
      if (users.length === 0 && node.volumes.length === 0) continue;
      const used = users
        .filter((pod) => pod.node === node.name)
        .flatMap(({ namespace, claims }) => claims.map((name) => volumeBehind(store, { namespace, name })));
      const unused = node.volumes.filter((volume) => volume.startsWith(PREFIX) && !used.includes(volume));
      const detached = unused.filter((volume) => mayDetach(node, volume));
      const volumes = [...new Set([...node.volumes, ...used])].filter((volume) => !detached.includes(volume));
      if (volumes.join() !== node.volumes.join()) store.nodes.put({ ...node, volumes });
      if (unused.length === detached.length || isDue) continue;
      isDue = true;
      store.clock.after(Math.min(store.delays.detach, MINUTE), () => {
        isDue = false;
        reconcile();
      });
    }
  };
}
