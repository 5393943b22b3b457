import * as z from 'zod/mini';
import type { EtcdVolume, VolumeSnapshot } from '../../clients/etcd-volumes.ts';
import type { Manifest } from '../../clients/kubernetes/types.ts';
import { CREDENTIALS, type Rotation } from '../../core/rotation-steps.ts';
import type { Versions } from '../../spec/versions/versions.ts';
import { collection, copiedCollection } from '../collection.ts';
import { type FieldsOf, mapping, oneOf, type Stored } from '../format.ts';

/** The id of a record of which a cluster has one. */
export const CLUSTER_ID = 'cluster';

export const versionsSchema = z.object({
  kubernetesVersion: z.string(),
  etcdVersion: z.string(),
} satisfies FieldsOf<Versions>);

export const memberVolumeSchema = z.object({ id: z.string(), instanceId: z.string(), address: z.string() });
/** An etcd member's volume, and the address by which its peers knew it. */
export type MemberVolume = Stored<typeof memberVolumeSchema>;

const restoredSchema = z.object({
  at: z.number(),
  /** Empty when it was restored from volumes. */
  snapshotId: z.string(),
  volumeIds: z.optional(z.readonly(z.array(z.string()))),
  /** Writes that were acknowledged between this time and the recovery's start may be lost. */
  mayHaveLostSince: z.optional(z.number()),
});
export type Restored = Stored<typeof restoredSchema>;

/** The cluster is started again from its volumes or a snapshot, on a machine that has never run kubeadm. */
const recoverySchema = z.object({
  /** Counts from 1. */
  epoch: z.number(),
  startedAt: z.number(),
  cause: z.string(),
  isRequested: z.optional(z.boolean()),
  /** It stopped the control plane for `muster hibernate`, and restores it after `muster wake`. */
  isHibernation: z.optional(z.boolean()),
  /** The time of its restore request, by which `muster restore` recognises its own recovery. */
  requestedAt: z.optional(z.number()),
  /** Every machine that may hold a member of an earlier epoch. None of them serves again. */
  former: z.readonly(z.array(z.string())),
  /** Absent when the freshest state is restored. */
  snapshotId: z.optional(z.string()),
  /** Snapshots and volumes that proved corrupt. */
  refused: z.readonly(z.array(z.string())),
  /** Every list of voters that may have been the old cluster's last, and the volumes of those that have one. */
  voterLists: z.optional(z.readonly(z.array(z.readonly(z.array(z.string()))))),
  volumes: z.optional(z.readonly(z.array(memberVolumeSchema))),
  /** They may hold writes that this recovery or an earlier one did not save, so only a person deletes them. */
  keptVolumes: z.optional(z.readonly(z.array(z.string()))),
  /** The one instance that may restore. */
  firstNode: z.optional(z.string()),
  restored: z.optional(restoredSchema),
  /** A hibernation replaces the last recovery's record, and keeps this of it. */
  earlierLoss: z.optional(z.object({ from: z.number(), to: z.number() })),
  /** When each earlier recovery ended, while it can still be undone. */
  earlierEnds: z.optional(z.readonly(z.array(z.number()))),
});
export type Recovery = Stored<typeof recoverySchema>;

export const credentialNamesSchema = z.readonly(z.array(oneOf(CREDENTIALS)));
export const rotatedAtSchema = z.partialRecord(z.enum(CREDENTIALS), z.number());

export const rotationSchema = z.object({
  credentials: credentialNamesSchema,
  startedAt: z.number(),
  skipsWindow: z.optional(z.boolean()),
  step: z.number(),
  since: z.number(),
} satisfies FieldsOf<Rotation>);

/** What is public in the authorities' secret, for the functions that cannot read it. It is written after the secret. */
const credentialsSchema = z.object({
  generation: z.number(),
  /** The recovery for which it was recorded. A restored snapshot can hold authorities that have been withdrawn. */
  epoch: z.number(),
  /** What a worker that joins now trusts, in PEM. */
  workersAuthority: z.string(),
  /** When the authorities that the cluster trusts expire. */
  expiries: z.readonly(z.array(z.object({ name: z.string(), expiresAt: z.number() }))),
  encryptionKeyNumber: z.number(),
  createdAt: z.number(),
  rotatedAt: z.optional(rotatedAtSchema),
  cancelledAt: z.optional(z.number()),
  rotation: z.optional(rotationSchema),
  /** The id of the service-account key that is trusted and does not sign. */
  otherKeyId: z.optional(z.string()),
  withdrawnKeyIds: z.optional(z.readonly(z.array(z.string()))),
});
export type Credentials = Stored<typeof credentialsSchema>;

/** `claimed` lets one instance run `kubeadm init`. `done` is final. */
const initRecordSchema = z.object({
  state: oneOf(['claimed', 'done']),
  instanceId: z.optional(z.string()),
  /** The versions of the oldest control-plane node. A restore uses them, and no worker joins with a newer one. */
  kubernetesVersion: z.string(),
  etcdVersion: z.optional(z.string()),
  /** The latest recovery, which may still be in progress. */
  recovery: z.optional(recoverySchema),
  /** Absent until the cluster first serves. */
  credentials: z.optional(credentialsSchema),
});
export type InitRecord = Stored<typeof initRecordSchema>;

/** One of kubeadm's own objects, as Muster last wrote it. */
const configuredSchema = z.object({
  name: z.string(),
  /** Absent while it is being written. */
  hash: z.optional(z.string()),
  /** The objects that Muster writes in full, and restores when they drift. */
  objects: z.optional(z.array(mapping<Manifest>())),
});
export type Configured = Stored<typeof configuredSchema>;

/** The nodes of one role that are exempt from admission. Saved before a condition is added, and after the last goes. */
const exemptionRecordSchema = z.object({
  instanceIds: z.array(z.string()),
  /** A restored snapshot can bring back old conditions, so the record is valid for one epoch. */
  epoch: z.number(),
});
export type ExemptionRecord = Stored<typeof exemptionRecordSchema>;

export function isRestoring(init: InitRecord | undefined): boolean {
  return init?.recovery !== undefined && init.recovery.restored === undefined;
}

/** From when a hibernation halts the control plane until that is restored. */
export function isHibernating(init: InitRecord | undefined): boolean {
  return isRestoring(init) && init?.recovery?.isHibernation === true;
}

/** Whether the cluster is initialised and is not being restored. */
/** Counts the recoveries. What was stored in the cluster under an earlier epoch may have been undone by a restore. */
export function epochOf(init: InitRecord | undefined): number {
  return init?.recovery?.epoch ?? 0;
}

export function isServing(init: InitRecord | undefined): boolean {
  return init?.state === 'done' && !isRestoring(init);
}

/** Whether only a person may delete this volume. */
export function isKept({ id, hasKeepTag }: EtcdVolume, init: InitRecord | undefined): boolean {
  return hasKeepTag || (init?.recovery?.keptVolumes?.includes(id) ?? false);
}

/** An EBS snapshot is all that is left of a kept volume that has been deleted by hand. */
export function isLastCopy({ volumeId }: VolumeSnapshot, volumes: readonly EtcdVolume[], init?: InitRecord): boolean {
  return (init?.recovery?.keptVolumes?.includes(volumeId) ?? false) && !volumes.some(({ id }) => id === volumeId);
}

export const inits = copiedCollection('init', initRecordSchema);
export const configurations = collection('configured', configuredSchema);
export const exemptions = collection('exemption', exemptionRecordSchema);

/** The span whose writes a recovery may have lost. It is from 0 if no snapshot shows what is safe. */
export function lossOf({ restored, isRequested, startedAt }: Recovery): Recovery['earlierLoss'] {
  if (restored?.mayHaveLostSince === undefined) return undefined;
  // A cluster that is restored on request may take writes until it is halted.
  return { from: restored.mayHaveLostSince, to: isRequested ? restored.at : startedAt };
}
