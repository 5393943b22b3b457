import * as z from 'zod/mini';
import { collection } from '../collection.ts';
import type { Stored } from '../format.ts';

/** The last refusal of an eviction or a cordon. Stored under the UID of its pod or Node, for a day. */
const refusalRecordSchema = z.object({
  message: z.string(),
  isByBudget: z.boolean(),
  /** For a cordon, the Node's UID. */
  podUid: z.string(),
  at: z.number(),
  /** How many refusals there have been. */
  count: z.number(),
  /** The resourceVersion of the pod's budget, as read before the request. */
  budgetVersion: z.optional(z.string()),
});
export type RefusalRecord = Stored<typeof refusalRecordSchema>;

export const refusals = collection('refusal', refusalRecordSchema);
