import type { Refusal } from '../clients/kubernetes.ts';
import { collection } from './collection.ts';

/** The last refusal of an eviction or a cordon. Stored under the UID of its pod or Node, for a day. */
export interface RefusalRecord extends Refusal {
  /** For a cordon, the Node's. */
  readonly podUid: string;
  readonly at: number;
  /** How many there have been. */
  readonly count: number;
  /** Of the pod's budget, as it was read before the request. */
  readonly budgetVersion?: string;
}

export const refusals = collection<RefusalRecord>('refusal', 1);
