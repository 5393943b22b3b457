/** What a stack declares of each add-on, and what the lane has put in the cluster for it. */
import * as z from 'zod/mini';
import type { TableReader } from '../../clients/aws/table.ts';
import { DAY } from '../../core/clock.ts';
import { MAX_RETENTION } from '../../spec/defaults.ts';
import { collection, copiedCollection } from '../collection.ts';
import { parseStored, type Stored } from '../format.ts';
import { unpack } from '../packed.ts';

const objectNameSchema = z.object({ namespace: z.string(), name: z.string() });

const inventoryObjectSchema = z.object({
  ...objectNameSchema.shape,
  apiVersion: z.string(),
  kind: z.string(),
  /** The release that created the object, if any. */
  release: z.optional(objectNameSchema),
});
export type InventoryObject = Stored<typeof inventoryObjectSchema>;

/** What must be removed when an add-on is dropped. */
const inventorySchema = z.object({
  name: z.string(),
  releases: z.array(objectNameSchema),
  objects: z.array(inventoryObjectSchema),
  /** What its releases have rendered. */
  chartObjects: z.optional(z.array(inventoryObjectSchema)),
  /** When the add-on was first tried. */
  since: z.optional(z.number()),
  /** The name of the stack that declares it. Absent for the cluster's own. */
  stack: z.optional(z.string()),
  dependsOn: z.optional(z.array(z.string())),
});
export type Inventory = Stored<typeof inventorySchema>;

const addonOptionsSchema = z.object({
  /** One of Muster's default add-ons, whose failure blocks no other. */
  isDefault: z.optional(z.boolean()),
  /** The add-on waits until every control-plane node runs this Kubernetes minor version. */
  minor: z.optional(z.number()),
  /** What it has in the cluster stays when it is dropped. */
  isRetained: z.optional(z.boolean()),
});
export type AddonOptions = Stored<typeof addonOptionsSchema>;

const declarationSchema = z.object({
  ...inventorySchema.shape,
  ...addonOptionsSchema.shape,
  /** The hash of its content. */
  hash: z.string(),
  isInBucket: z.optional(z.boolean()),
});
export type Declaration = Stored<typeof declarationSchema>;

/** Written as a declaration is deleted. Another stack's add-on is removed only on this evidence. */
const droppedAddonSchema = z.pick(declarationSchema, { name: true, stack: true, isRetained: true });
export type DroppedAddon = Stored<typeof droppedAddonSchema>;

/** Exists from when the lane starts a job until the job has recorded its result. */
const addonJobSchema = z.object({
  name: z.string(),
  startedAt: z.number(),
  /** When its message was last sent. */
  sentAt: z.number(),
  /** For a retry: why the last try failed. */
  lastFailure: z.optional(z.string()),
});
export type AddonJob = Stored<typeof addonJobSchema>;

/** A request to apply an add-on again although it has not changed. */
const addonRequestSchema = z.object({ name: z.string(), at: z.number() });
export type AddonRequest = Stored<typeof addonRequestSchema>;

const keptObjectSchema = z.object({
  kind: z.string(),
  name: z.string(),
  /** One of the things that would have been deleted with it. */
  dependent: z.string(),
});
export type KeptObject = Stored<typeof keptObjectSchema>;

/** Objects that an add-on no longer declares, and that were not deleted because others depend on them. */
const keptSchema = z.object({ name: z.string(), at: z.number(), objects: z.array(keptObjectSchema) });
export type KeptObjects = Stored<typeof keptSchema>;

const addonRecordSchema = z.object({
  /** The add-on's name, also where it is a manifest. */
  release: z.string(),
  /** The hash of the content that was last applied, or `in part` once a change to it has begun. */
  applied: z.optional(z.string()),
  /** The epoch in which it was applied. A restored snapshot may be older than the add-on. */
  epoch: z.optional(z.number()),
  failure: z.optional(
    z.object({
      hash: z.string(),
      count: z.number(),
      /** When the first of these tries began. */
      since: z.optional(z.number()),
      at: z.number(),
      message: z.string(),
    }),
  ),
  /** The time of the last `muster reapply` request that has been carried out. */
  requestedAt: z.optional(z.number()),
  /** When its deleted objects were last created again. */
  repairedAt: z.optional(z.number()),
});
export type AddonRecord = Stored<typeof addonRecordSchema>;

export const KEPT_SHOWN_FOR = 7 * DAY;
/** Longer than a snapshot can be kept, since restoring one brings its add-ons back. */
export const DROPPED_KEPT_FOR = MAX_RETENTION + 10 * DAY;

export const addonRecords = collection('addon', addonRecordSchema);
export const addonJobs = collection('addon-job', addonJobSchema);
export const addonRequests = collection('addon-request', addonRequestSchema);
export const keptObjects = collection('addon-kept', keptSchema);
export const declarations = copiedCollection('addon-declaration', declarationSchema);
export const droppedAddons = collection('addon-dropped', droppedAddonSchema);
/** Stored apart from the declarations, so that content is read only when it is applied. */
export const addonContents = copiedCollection('addon-content', z.object({ packed: z.string() }));
/** Written before anything is applied, so it may name more than the cluster has, but never less. */
export const inventories = collection('addon-holdings', inventorySchema);

export interface DeclaredAddons {
  readonly declarations: readonly Declaration[];
  readonly dropped: readonly DroppedAddon[];
  readonly inventories: readonly Inventory[];
  readonly jobs: readonly AddonJob[];
  readonly requests: readonly AddonRequest[];
}

/** `names` are the add-ons of the cluster's own stack. */
export async function readDeclaredAddons(table: TableReader, names: readonly string[] = []): Promise<DeclaredAddons> {
  // In this order, an add-on whose job has just ended has its inventory, and one that was just dropped has that record.
  const [jobs, requests] = await Promise.all([addonJobs.list(table), addonRequests.list(table)]);
  const held = await inventories.list(table);
  const declared = await declarations.list(table, [
    ...names,
    ...held.flatMap(({ name, stack }) => (stack ? name : [])),
  ]);
  return { declarations: declared, dropped: await droppedAddons.list(table), inventories: held, jobs, requests };
}

/** Parses the copy of an inventory that a Secret in the cluster holds. */
export function unpackInventory(packed: string): Inventory {
  return parseStored("the add-on's inventory", inventorySchema, unpack(packed));
}
