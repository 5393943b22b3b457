/** A snapshot's S3 key holds all its metadata, so a listing needs no further call and an upload needs no header. */
import { type Snapshot, type SnapshotMetadata, snapshotId } from './snapshots.ts';

export const SNAPSHOT_PREFIX = 'snapshots/';

const KEY = /^snapshots\/v1\/(\d{8}T\d{6}\.\d{3}Z)_revision-(\d+)_etcd-([^_]*)_kubernetes-([^_]*)\.db$/;

export function snapshotKey(metadata: SnapshotMetadata): string {
  const sanitise = (version: string): string => version.replace(/[^0-9A-Za-z.-]/g, '-');
  const versions = `etcd-${sanitise(metadata.etcdVersion)}_kubernetes-${sanitise(metadata.kubernetesVersion)}`;
  return `${SNAPSHOT_PREFIX}v1/${snapshotId(metadata)}_revision-${metadata.revision}_${versions}.db`;
}

/** Undefined for any key that `snapshotKey` could not have made. */
export function parseSnapshotKey(key: string, bytes: number): Snapshot | undefined {
  const [, id = '', revision, etcdVersion = '', kubernetesVersion = ''] = KEY.exec(key) ?? [];
  const takenAt = Date.parse(id.replace(/^(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  const snapshot = { id, takenAt, revision: Number(revision), etcdVersion, kubernetesVersion, bytes };
  return Number.isFinite(takenAt) && snapshotKey(snapshot) === key ? snapshot : undefined;
}
