/** When the next pass is, and whether this invocation runs it. */
import { MINUTE, SECOND } from '../core/clock.ts';
import type { ReportedWait } from '../store/table/reports.ts';
import type { PlannedWait, Wait } from './plan.ts';

const MIN_PAUSE = 100;
const MAX_PAUSE = 3 * SECOND;
const MAX_WATCHED_PAUSE = 10 * SECOND;
/** A lane that rests spends one part in this many on reading, once it has read for MAX_READ_BURST. */
const TIME_PER_READ = 8;
const MAX_READ_BURST = 3 * SECOND;
const MAX_REST = 2 * SECOND;
/** A wait that has lasted this long is left to the schedule. */
const POLL_FOR = 2 * MINUTE;
/** The schedule's period, and some lateness. */
const NEXT_TICK_WITHIN = 70 * SECOND;

interface PassResult {
  readonly startedAt: number;
  readonly now: number;
  /** Whether an action succeeded that the pass before did not also take. */
  readonly hasMoved: boolean;
  readonly lastMovedAt?: number;
  readonly hasActions: boolean;
  readonly waits: readonly ReportedWait[];
  readonly dueAt?: number;
}

/** The longest pause after this pass. It grows faster if a watch will report the end of every wait. */
export function nextBackoff(last: number, isWatched: boolean, growth = 1.5): number {
  return isWatched
    ? Math.min(Math.max(last * 3, SECOND), MAX_WATCHED_PAUSE)
    : Math.min(Math.max(last * growth, MIN_PAUSE), MAX_PAUSE);
}

/** The pause before the next pass, or undefined when the lane can stop. */
export function nextPause(result: PassResult, backoff: number): number | undefined {
  if (result.hasMoved) return 0;
  const { now, waits, dueAt = Number.POSITIVE_INFINITY, lastMovedAt = Number.NEGATIVE_INFINITY } = result;
  const fellDueMeanwhile = dueAt > result.startedAt && dueAt <= now;
  if (fellDueMeanwhile) return 0;
  const isUnfinished = result.hasActions || waits.length > 0;
  const latestChange = waits.reduce((latest, wait) => Math.max(latest, wait.since), lastMovedAt);
  const isDueSoon = dueAt > now && dueAt - now < NEXT_TICK_WITHIN;
  if (!isDueSoon && !(isUnfinished && now - latestChange < POLL_FOR)) return undefined;
  return isDueSoon ? Math.min(backoff, dueAt - now) : backoff;
}

/** When the next pass may start, by a token bucket of time for reading. `allowedAt` was the answer for this pass. */
export function nextAllowedAt(
  allowedAt: number,
  { startedAt, now }: Pick<PassResult, 'startedAt' | 'now'>,
  readTime: number,
): number {
  const ofFullBucket = startedAt - MAX_READ_BURST * TIME_PER_READ;
  return Math.min(Math.max(allowedAt, ofFullBucket) + readTime * TIME_PER_READ, now + MAX_REST);
}

/** A wait that goes on keeps the time at which it began. */
export function withStartTimes(
  waits: readonly PlannedWait[],
  before: readonly ReportedWait[],
  now: number,
): ReportedWait[] {
  const keyOf = ({ subject, reason }: Wait): string => `${subject} ${reason}`;
  const began = new Map(before.map((wait) => [keyOf(wait), wait.since]));
  return waits.map(({ blockingUids: _, ...wait }) => ({ ...wait, since: began.get(keyOf(wait)) ?? now }));
}

/** The least time between passes. It grows while watches keep starting passes that find nothing to do. */
export function minimumPause(idleWakes: number): number {
  return Math.min(MIN_PAUSE * 1.5 ** Math.max(idleWakes - 2, 0), SECOND);
}
