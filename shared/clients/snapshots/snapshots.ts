/** What Muster needs of the bucket of snapshots. */
import { MINUTE } from '../../core/clock.ts';

/** For one snapshot, in either direction. */
export const TRANSFER_TIMEOUT = 7 * MINUTE;

export interface SnapshotMetadata {
  readonly takenAt: number;
  /** etcd's revision when the snapshot began. It only grows, even across restores, so the highest is the freshest. */
  readonly revision: number;
  readonly etcdVersion: string;
  readonly kubernetesVersion: string;
  /** The size of etcd's database when the snapshot began. Exactly the compressed snapshots have it. */
  readonly databaseBytes?: number;
}

/** etcd's database, followed by its SHA-256. The backup lane gzips it, and a machine uploads it as it is. */
export interface Snapshot extends SnapshotMetadata {
  readonly id: string;
  /** The size of the object. */
  readonly bytes: number;
}

export interface Snapshots {
  /** Newest first. */
  list(): Promise<Snapshot[]>;
  /** Both addresses are presigned URLs, and so are secrets: using one needs no other permission. */
  downloadAddress(snapshot: Snapshot, lifetime: number): Promise<string>;
  uploadAddress(metadata: SnapshotMetadata, lifetime: number): Promise<string>;
  /** A presigned URL to upload an object that is not a snapshot. */
  addressToPut(key: string, lifetime: number): Promise<string>;
}

/** Like 20301224T181500.250Z. */
export function snapshotId({ takenAt }: Pick<SnapshotMetadata, 'takenAt'>): string {
  return new Date(takenAt).toISOString().replace(/[-:]/g, '');
}

/** NaN for a text that is no snapshot's id. */
export function timeOfSnapshot(id: string): number {
  const [, ...parts] = /^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d\.\d{3}Z)$/.exec(id) ?? [];
  return Date.parse(`${parts.slice(0, 3).join('-')}:${parts.slice(3).join(':')}`);
}

export function freshestFirst(snapshots: readonly Snapshot[]): Snapshot[] {
  return snapshots.toSorted((a, b) => b.revision - a.revision || b.takenAt - a.takenAt);
}
