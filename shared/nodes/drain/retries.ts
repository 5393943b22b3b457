/** When a refused eviction or cordon is tried again. No watch reports that a webhook would now allow it. */
import { dueAt, type Step } from '../../controller/plan.ts';
import { MINUTE, SECOND } from '../../core/clock.ts';
import type { RefusalRecord } from '../../store/table/refusals.ts';

interface Backoff {
  readonly first: number;
  readonly longest: number;
}

export const UNEXPECTED: Backoff = { first: 5 * SECOND, longest: 30 * SECOND };
/** For a refusal that the budget predicted. A retry only helps an operator that reacts to evictions. */
export const EXPECTED: Backoff = { first: 30 * SECOND, longest: 5 * MINUTE };
/** How long before a pod's deletion its eviction is tried for the last time. */
export const LAST_TRY = 10 * SECOND;
/** A drain's wait is watched for this long, and then left to the schedule. */
const WATCHED_FOR = 15 * MINUTE;

export function nextTry(refusal: RefusalRecord | undefined, { first, longest }: Backoff): number {
  return refusal ? refusal.at + Math.min(first * 2 ** (refusal.count - 1), longest) : 0;
}

/** Keeps the function running for a pass at that time, unless the drain is old. */
export function dueWhileWatched(now: number, startedAt: number, time: number | undefined): Step<never> {
  return time !== undefined && time > now && now < startedAt + WATCHED_FOR ? dueAt(time) : undefined;
}
