import {
  type Snapshot,
  type SnapshotMetadata,
  type Snapshots,
  snapshotId,
} from '../../../../shared/clients/snapshots/snapshots.ts';
import type { EtcdContents } from '../../etcd/etcd-contents.ts';

export interface StoredSnapshot {
  readonly snapshot: Snapshot;
  readonly image: EtcdContents;
  isCorrupt?: boolean;
}

/** What every signed address has in it, so that the checks can look for one. */
export const SIGNATURE = 'X-Amz-Signature';

export class MemoryBucket {
  readonly stored = new Map<string, StoredSnapshot>();
  /** Of every snapshot. */
  replicationStatus?: string = 'COMPLETED';
  /** Their keys. */
  readonly auditLogs: string[] = [];

  readonly snapshots: Snapshots = {
    addressToPut: async (key) => `https://bucket.test/${key}?${SIGNATURE}`,
    list: async () => this.newestFirst().map(({ snapshot }) => snapshot),
    downloadAddress: async ({ id }) => `https://bucket.test/${id}?${SIGNATURE}`,
    uploadAddress: async (marks) => `https://bucket.test/${btoa(JSON.stringify(marks))}?${SIGNATURE}`,
  };

  newestFirst(): StoredSnapshot[] {
    return [...this.stored.values()].sort((a, b) => b.snapshot.takenAt - a.snapshot.takenAt);
  }

  put(marks: SnapshotMetadata, image: EtcdContents): Snapshot {
    const snapshot = { ...marks, id: snapshotId(marks), bytes: 1 };
    this.stored.set(snapshot.id, { snapshot, image });
    return snapshot;
  }

  download(address: string): StoredSnapshot | undefined {
    return this.stored.get(new URL(address).pathname.slice(1));
  }

  upload(address: string, image: EtcdContents): void {
    this.put(JSON.parse(atob(new URL(address).pathname.slice(1))), image);
  }
}
