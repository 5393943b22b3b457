/** What the control-plane lane cannot read back from AWS or the cluster. One partition holds it all, so one call reads it. */
import * as z from 'zod/mini';
import type { Write } from '../../clients/aws/table.ts';
import { isMapping } from '../../core/documents.ts';
import { copiedCollection } from '../collection.ts';
import type { Stored } from '../format.ts';
import { oneOf } from '../format.ts';
import { versionsSchema } from './cluster.ts';

const MACHINE_CONDITIONS = ['stopped', 'hung', 'missing'] as const;
export type MachineCondition = (typeof MACHINE_CONDITIONS)[number];

const voterSchema = z.object({
  name: z.string(),
  since: z.number(),
  versions: z.optional(versionsSchema),
  /** Of its certificates, once they have been read. */
  expiresAt: z.optional(z.number()),
});
export type Voter = Stored<typeof voterSchema>;

/** The last member list that had a quorum behind it. At most one change is ever missing from it. */
const votersSchema = z.object({
  about: z.literal('voters'),
  voters: z.array(voterSchema),
  /** A removal that was sent, and may have been carried out. */
  removing: z.optional(z.string()),
});
export type Voters = Stored<typeof votersSchema>;

/** The size that is being kept, which follows the spec's once the change is allowed. */
const sizeSchema = z.object({ about: z.literal('size'), size: z.number() });
export type Size = Stored<typeof sizeSchema>;

const snapshotAskedSchema = z.object({ about: z.literal('snapshot'), purpose: z.string(), at: z.number() });
export type SnapshotAsked = Stored<typeof snapshotAskedSchema>;

const warningSchema = z.object({ about: z.literal('warning'), message: z.string(), at: z.number() });
export type PreflightWarning = Stored<typeof warningSchema>;

const rebalancingSchema = z.object({
  about: z.literal('rebalancing'),
  failures: z.number(),
  isUnderWay: z.boolean(),
  /** When this try began or ended. */
  at: z.number(),
});
export type Rebalancing = Stored<typeof rebalancingSchema>;

const restartSchema = z.object({
  about: z.literal('revival'),
  instanceId: z.string(),
  condition: oneOf(MACHINE_CONDITIONS),
  since: z.number(),
});
export type Restart = Stored<typeof restartSchema>;

/** Since when a fault has been seen in every pass. A Node counts only beside a healthy member, which rules a partition out. */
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
  /** Absent when its disk holds no sound database. */
  data: z.optional(z.object({ revision: z.number(), etcdVersion: z.string() })),
  recipient: z.optional(z.string()),
  isSalvaged: z.optional(z.boolean()),
  failure: z.optional(z.object({ count: z.number(), at: z.number(), message: z.string() })),
});
export type Survivor = Stored<typeof survivorSchema>;

/** The API server of one whose member is about to be removed. */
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
  /** In the bucket. */
  key: z.string(),
  deadline: z.number(),
  commandId: z.optional(z.string()),
  /** Whether that command is the second, which has the address. */
  isUploading: z.optional(z.boolean()),
  isOver: z.optional(z.boolean()),
});
export type AuditUpload = Stored<typeof auditUploadSchema>;

/** The last that Muster made itself. */
const compactionSchema = z.object({ about: z.literal('compaction'), revision: z.number(), at: z.number() });
export type Compaction = Stored<typeof compactionSchema>;

const defragmentationSchema = z.object({
  about: z.literal('defragmentation'),
  /** The last of each member. */
  tries: z.array(z.object({ name: z.string(), at: z.number(), isDone: z.boolean() })),
});
export type Defragmentation = Stored<typeof defragmentationSchema>;

const KINDS = [
  votersSchema,
  sizeSchema,
  snapshotAskedSchema,
  warningSchema,
  rebalancingSchema,
  restartSchema,
  unhealthySchema,
  survivorSchema,
  shutdownSchema,
  auditUploadSchema,
  compactionSchema,
  defragmentationSchema,
] as const;
const knownSchema = z.discriminatedUnion('about', KINDS);
export type StateRecord = Stored<typeof knownSchema>;

/** A later release may add a kind, which must not stop this one after a rollback. */
const ABOUT: readonly string[] = KINDS.flatMap(({ shape }) => shape.about.def.values);
const laterKind = z.custom<StateRecord>((value) => isMapping(value) && !ABOUT.includes(String(value.about)));
const stateRecordSchema = z.union([knownSchema, laterKind]);

export const stateRecords = copiedCollection('control-plane', stateRecordSchema);

export function stateIdOf(stateRecord: StateRecord): string {
  return 'instanceId' in stateRecord ? `${stateRecord.instanceId} ${stateRecord.about}` : stateRecord.about;
}

/** The lane works the others out again. It would never look for their copies, and so never remove one. */
export const COPIED: readonly StateRecord['about'][] = ['voters', 'size'];

export const putState = (stateRecord: StateRecord): Write => ({
  ...stateRecords.put(stateIdOf(stateRecord), stateRecord),
  hasCopy: COPIED.includes(stateRecord.about),
});

export const removeState = (stateRecord: StateRecord): Write => stateRecords.remove(stateIdOf(stateRecord));
