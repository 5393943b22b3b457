/** What the backup lane has besides the clients that all lanes share. */
import type { SnapshotWriter } from '../../../../functions/backup/clients.ts';
import { etcdContentsOf } from '../../etcd/etcd-contents.ts';
import { type Caller, remote } from '../wire.ts';
import type { World } from '../world.ts';

export function backupClients({ network, bucket }: World, caller: Caller): { archive: SnapshotWriter } {
  const archive: SnapshotWriter = {
    async take(address, marks) {
      // Throws, as the stream would, unless a member answers there.
      await network.etcd.status(address);
      const cluster = network.clusterAt(address);
      if (!cluster) throw new Error(`connect ECONNREFUSED ${address}:2379`);
      return bucket.put(marks, etcdContentsOf(cluster, marks.revision));
    },
    remove: async ({ id }) => void bucket.stored.delete(id),
    replicationStatus: async () => bucket.replicationStatus,
    rewrite: async () => undefined,
  };
  return { archive: remote(caller, 'archive', archive, { writes: ['take', 'remove', 'rewrite'] }) };
}
