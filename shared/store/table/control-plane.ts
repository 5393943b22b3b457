/** What the control-plane lane cannot read back from AWS or the cluster. It is one partition, so one call reads it. */
import * as z from 'zod/mini';
import type { Write } from '../../clients/aws/table.ts';
import { isMapping } from '../../core/documents.ts';
import { copiedCollection } from '../collection.ts';
import { oneOf, type Stored } from '../format.ts';
import { memberVolumeSchema, versionsSchema } from './cluster.ts';

const MACHINE_CONDITIONS = ['stopped', 'hung', 'missing'] as const;
export type MachineCondition = (typeof MACHINE_CONDITIONS)[number];

const voterSchema = z.object({
  name: z.string(),
  since: z.number(),
  versions: z.optional(versionsSchema),
  /** When its certificates expire, once they have been read. */
  expiresAt: z.optional(z.number()),
  volume: z.optional(memberVolumeSchema),
});

/** The last member list that had a quorum behind it. At most one change is ever missing from it. */
const votersSchema = z.object({
  about: z.literal('voters'),
  voters: z.array(voterSchema),
  /** A removal that was sent, and may have been carried out. */
  removing: z.optional(z.string()),
});

/** The size that is being kept, which follows the spec's once the change is allowed. */
const sizeSchema = z.object({ about: z.literal('size'), size: z.number() });

const snapshotAskedSchema = z.object({ about: z.literal('snapshot'), purpose: z.string(), at: z.number() });

const warningSchema = z.object({ about: z.literal('warning'), message: z.string(), at: z.number() });

const rebalancingSchema = z.object({
  about: z.literal('rebalancing'),
  failures: z.number(),
  isUnderWay: z.boolean(),
  /** When this try began or ended. */
  at: z.number(),
});

/** The node for which the group was last raised. Its replacement goes on when the maintenance window closes. */
const surgeSchema = z.object({ about: z.literal('surge'), replaces: z.string() });

const restartSchema = z.object({
  about: z.literal('revival'),
  instanceId: z.string(),
  condition: oneOf(MACHINE_CONDITIONS),
  since: z.number(),
});
export type Restart = Stored<typeof restartSchema>;

/** Since when every pass has seen the fault. A Node's counts only if its member is healthy, to rule out a partition. */
const unhealthySchema = z.object({
  about: z.literal('sickness'),
  sign: oneOf(['member', 'node']),
  instanceId: z.string(),
  since: z.number(),
});
export type Unhealthy = Stored<typeof unhealthySchema>;

/** A machine of an earlier epoch, during a recovery. */
const survivorSchema = z.object({
  about: z.literal('survivor'),
  instanceId: z.string(),
  attempt: z.number(),
  command: z.optional(z.object({ id: z.string(), expiresAt: z.number() })),
  isHalted: z.optional(z.boolean()),
  /** Absent when its disk holds no valid database. */
  data: z.optional(z.object({ revision: z.number(), etcdVersion: z.string() })),
  recipient: z.optional(z.string()),
  isSalvaged: z.optional(z.boolean()),
  failure: z.optional(z.object({ count: z.number(), at: z.number(), message: z.string() })),
});
export type Survivor = Stored<typeof survivorSchema>;

/** The tries at an EBS snapshot of an old member's volume, during a recovery. */
const volumeSnapshotSchema = z.object({
  about: z.literal('volume-snapshot'),
  instanceId: z.string(),
  firstTriedAt: z.number(),
  triedAt: z.number(),
  failure: z.optional(z.string()),
  /** EC2 said that there is no such volume. */
  isMissing: z.optional(z.boolean()),
});

/** Since when the cluster has had a quorum without each of these volumes. */
const unusedVolumesSchema = z.object({
  about: z.literal('unused-volumes'),
  volumes: z.array(z.object({ id: z.string(), since: z.number() })),
});

/** The shutdown of the API server on a node whose etcd member is about to be removed. */
const shutdownSchema = z.object({
  about: z.literal('shutdown'),
  instanceId: z.string(),
  deadline: z.number(),
  commandId: z.optional(z.string()),
});
export type Shutdown = Stored<typeof shutdownSchema>;

const auditUploadSchema = z.object({
  about: z.literal('audit-upload'),
  instanceId: z.string(),
  /** The object's key in the bucket. */
  key: z.string(),
  deadline: z.number(),
  commandId: z.optional(z.string()),
  /** Whether that command is the second one, which carries the upload URL. */
  isUploading: z.optional(z.boolean()),
  isOver: z.optional(z.boolean()),
});
export type AuditUpload = Stored<typeof auditUploadSchema>;

/** The last compaction that Muster ran itself. */
const compactionSchema = z.object({ about: z.literal('compaction'), revision: z.number(), at: z.number() });

const defragmentationSchema = z.object({
  about: z.literal('defragmentation'),
  /** The last try on each member. */
  tries: z.array(z.object({ name: z.string(), at: z.number(), isDone: z.boolean() })),
});
export type Defragmentation = Stored<typeof defragmentationSchema>;

/** The calls to APIs that a release will remove, which an API server forgets as it restarts. */
const apiCallsSchema = z.object({
  about: z.literal('api-calls'),
  readAt: z.number(),
  apis: z.array(
    z.object({
      name: z.string(),
      removedIn: z.string(),
      /** When a count was last seen to have moved. */
      calledAt: z.number(),
      /** By the instance of each API server. */
      counts: z.record(z.string(), z.number()),
    }),
  ),
});
export type CalledApi = Stored<typeof apiCallsSchema>['apis'][number];

/** How far the Secrets have been written again with one encryption key. A restore begins that anew. */
const rewriteSchema = z.object({
  about: z.literal('rewrite'),
  keyNumber: z.number(),
  /** The number of the oldest key that the remaining Secrets can be under. */
  oldest: z.number(),
  epoch: z.number(),
  /** The `continue` token of the next page. Absent once all are done. */
  next: z.optional(z.string()),
});
export type Rewrite = Stored<typeof rewriteSchema>;

/** The epoch in which no token Secret was left with the signature of a withdrawn key. */
const legacyTokensSchema = z.object({ about: z.literal('legacy-tokens'), epoch: z.number() });

const KINDS = [
  votersSchema,
  sizeSchema,
  snapshotAskedSchema,
  warningSchema,
  rebalancingSchema,
  surgeSchema,
  restartSchema,
  unhealthySchema,
  survivorSchema,
  volumeSnapshotSchema,
  unusedVolumesSchema,
  shutdownSchema,
  auditUploadSchema,
  compactionSchema,
  defragmentationSchema,
  apiCallsSchema,
  rewriteSchema,
  legacyTokensSchema,
] as const;
const knownSchema = z.discriminatedUnion('about', KINDS);
export type StateRecord = Stored<typeof knownSchema>;

/** A later release may add a kind, which must not stop this one after a rollback. */
const KNOWN_KINDS: readonly string[] = KINDS.flatMap(({ shape }) => shape.about.def.values);
const unknownKindSchema = z.custom<StateRecord>(
  (value) => isMapping(value) && !KNOWN_KINDS.includes(String(value.about)),
);
const stateRecordSchema = z.union([knownSchema, unknownKindSchema]);

export const stateRecords = copiedCollection('control-plane', stateRecordSchema);

export function stateIdOf(stateRecord: StateRecord): string {
  return 'instanceId' in stateRecord ? `${stateRecord.instanceId} ${stateRecord.about}` : stateRecord.about;
}

/** The kinds that have a copy. The lane can rebuild the others, so it would never read or remove their copies. */
export const COPIED: readonly StateRecord['about'][] = ['voters', 'size'];

export const putState = (stateRecord: StateRecord): Write => ({
  ...stateRecords.put(stateIdOf(stateRecord), stateRecord),
  hasCopy: COPIED.includes(stateRecord.about),
});

export const removeState = (stateRecord: StateRecord): Write => stateRecords.remove(stateIdOf(stateRecord));
