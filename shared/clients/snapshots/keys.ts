/** A snapshot's S3 key holds all its metadata, so a listing needs no further call and an upload needs no header. */
import { type Snapshot, type SnapshotMetadata, snapshotId, timeOfSnapshot } from './snapshots.ts';

export const SNAPSHOT_PREFIX = 'snapshots/';

const KEY = /^snapshots\/v\d\/([^_]*)_revision-(\d+)_etcd-([^_]*)_kubernetes-([^_]*?)(?:_size-(\d+))?\.db(?:\.gz)?$/;

/** Format 2 is gzipped. Its keys are ones that the first release ignores, since it would take them for corrupt. */
export function snapshotKey(metadata: SnapshotMetadata): string {
  const { revision, databaseBytes } = metadata;
  const sanitise = (version: string): string => version.replace(/[^0-9A-Za-z.-]/g, '-');
  const versions = `etcd-${sanitise(metadata.etcdVersion)}_kubernetes-${sanitise(metadata.kubernetesVersion)}`;
  const name = `${snapshotId(metadata)}_revision-${revision}_${versions}`;
  return SNAPSHOT_PREFIX + (databaseBytes === undefined ? `v1/${name}.db` : `v2/${name}_size-${databaseBytes}.db.gz`);
}

/** Undefined for any key that `snapshotKey` could not have made. */
export function parseSnapshotKey(key: string, bytes: number): Snapshot | undefined {
  const [, id = '', revision, etcdVersion = '', kubernetesVersion = '', size] = KEY.exec(key) ?? [];
  const takenAt = timeOfSnapshot(id);
  const sizes = size === undefined ? { bytes } : { bytes, databaseBytes: Number(size) };
  const snapshot = { id, takenAt, revision: Number(revision), etcdVersion, kubernetesVersion, ...sizes };
  return Number.isFinite(takenAt) && snapshotKey(snapshot) === key ? snapshot : undefined;
}
