/** When a stack stops waiting for an add-on to be applied or removed. */
import type { Outcome } from '../../shared/controller/lambda/custom-resource.ts';
import { isUnknown, type Observed } from '../../shared/core/observed.ts';
import type { AddonRecord } from '../../shared/store/table/addons.ts';
import type { ReportedWait } from '../../shared/store/table/reports.ts';

export interface AwaitedAddon {
  readonly name: string;
  /** Of the content that is to be applied. Absent for a removal. */
  readonly hash?: string;
  readonly deadline: number;
}

export interface AddonState {
  readonly hasJob: boolean;
  readonly hasInventory: boolean;
  readonly record?: AddonRecord;
  /** Those of the addons lane. */
  readonly waits: readonly ReportedWait[];
}

/** With the lane's backoff, these take at least two and a half minutes. */
const MAX_TRIES = 6;

/** Undefined while the stack should go on waiting. */
export function outcomeOf(awaited: AwaitedAddon, state: Observed<AddonState>, now: number): Outcome | undefined {
  const { name, hash, deadline } = awaited;
  const failed = (why: string): Outcome => ({
    failure: `the add-on ${name} was not ${hash ? 'applied' : 'removed'}: ${why}`,
  });
  if (isUnknown(state)) return now < deadline ? undefined : failed(state.unknown);
  const { hasJob, hasInventory, record, waits } = state;
  if (!hasJob && (hash ? record?.applied === hash : !hasInventory)) return {};
  // A removal gets all its time, since finalizers can be slow.
  const failure = record?.failure?.hash === hash ? record?.failure : undefined;
  if (!hasJob && failure && failure.count >= MAX_TRIES) return failed(failure.message);
  if (now < deadline) return undefined;
  return failed(waits.find(({ subject }) => subject === name)?.detail ?? 'see "muster status" for the cluster');
}
