/** The objects beside the snapshots in the bucket. */
import * as z from 'zod/mini';
import { snapshotId } from '../clients/snapshots/snapshots.ts';
import { parseVersioned, type Stored } from './format.ts';

/** `cluster` identifies the cluster that the snapshots are from. `teardown` lists what its deletion left behind. */
export const BUCKET_FILES = { cluster: 'cluster.json', teardown: 'teardown.json' } as const;

const locationSchema = z.object({ account: z.string(), region: z.string() });
export type Location = Stored<typeof locationSchema>;

export function locationOf(arn: string): Location {
  const [, , , region = '', account = ''] = arn.split(':');
  return { account, region };
}

export const switchSchema = z.object({ at: z.number(), generation: z.number(), isWithdrawn: z.optional(z.boolean()) });

/** What a restore needs to know that the snapshot does not contain. */
const clusterInfoSchema = z.object({
  name: z.string(),
  podCidr: z.string(),
  serviceCidr: z.string(),
  /** The SHA-256 of the first Kubernetes authority's certificate, as PEM. */
  fingerprint: z.string(),
  /** Where the cluster runs, and then where it is replicated to. The first release did not record it. */
  locations: z.optional(z.array(locationSchema)),
  /** A copy of the secret from before this generation lacks the cluster's keys. */
  lastSwitch: z.optional(switchSchema),
});
export type ClusterInfo = Stored<typeof clusterInfoSchema>;

export const startFromSchema = z.object({
  authorities: z.string(),
  backups: z.string(),
  snapshot: z.optional(z.string()),
  oldClusterIsGone: z.optional(z.boolean()),
});

const volumeSchema = z.object({
  id: z.string(),
  zone: z.string(),
  /** In GiB. */
  size: z.number(),
  /** Like `shop/data-db-0`. */
  claim: z.optional(z.string()),
});
export type Volume = Stored<typeof volumeSchema>;

const teardownReportSchema = z.object({
  cluster: z.string(),
  at: z.string(),
  startFrom: startFromSchema,
  newestSnapshot: z.optional(z.object({ id: z.string(), takenAt: z.string(), ageSeconds: z.number() })),
  /** Why the deletion took no last snapshot. */
  snapshotFailure: z.optional(z.string()),
  /** Absent when they could not be listed. */
  volumes: z.optional(z.array(volumeSchema)),
  /** etcd's volumes and their EBS snapshots that are left. Absent when they could not be listed. */
  etcdVolumes: z.optional(
    z.array(z.object({ id: z.string(), zone: z.optional(z.string()), size: z.optional(z.number()) })),
  ),
  /** The log group of `clusterLogging`, if that was set. */
  logGroup: z.optional(z.string()),
  /** What could not be removed, or not be looked for. */
  problems: z.array(z.string()),
  /** Why the cluster was not usable, when its creation was rolled back. */
  causes: z.optional(z.array(z.string())),
});
export type TeardownReport = Stored<typeof teardownReportSchema>;

export const ADDON_CONTENT_PREFIX = 'addons/';

export const AUDIT_LOG_PREFIX = 'audit/';
export const AUDIT_LOG_DAYS = 90;

export function auditLogKey(instanceId: string, at: number): string {
  return `${AUDIT_LOG_PREFIX}${snapshotId({ takenAt: at })}_${instanceId}.tar.gz`;
}

export function parseClusterInfo(bucket: string, text: string): ClusterInfo {
  return parseVersioned(`${BUCKET_FILES.cluster} in ${bucket}`, clusterInfoSchema, text);
}
