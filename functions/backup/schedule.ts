/** When a snapshot is due, and when a failed one may be retried. */
import { MINUTE, SECOND } from '../../shared/core/clock.ts';
import type { BackupState } from '../../shared/store/table/backups.ts';
import type { InitRecord } from '../../shared/store/table/cluster.ts';
import type { SnapshotRequest } from '../../shared/store/table/requests.ts';

export interface Schedule {
  readonly now: number;
  readonly interval: number;
  readonly retention: number;
  /** The bucket that snapshots are replicated to. */
  readonly replicaBucket?: string;
  readonly init: InitRecord;
  readonly state: BackupState;
  readonly requests: readonly SnapshotRequest[];
}

/** The lane runs once a minute, and takes the snapshot in the run that is nearest to the end of the interval. */
const HALF_A_TICK = 30 * SECOND;
const FIRST_BACKOFF = 10 * SECOND;
const MAX_BACKOFF = 5 * MINUTE;

export function isRequested({ state, requests }: Schedule): boolean {
  return requests.some(({ at }) => !state.newest || at > state.newest.takenAt);
}

export function isSnapshotDue(schedule: Schedule): boolean {
  const { now, interval, state } = schedule;
  // A new replica gets no snapshot from before it.
  if (!state.newest || state.failure || state.replica?.bucket !== schedule.replicaBucket) return true;
  return now - state.newest.takenAt >= interval - HALF_A_TICK || hasRequestSince(schedule, state.newest.takenAt);
}

/** Undefined when no backoff applies. */
export function backoffEnd(schedule: Schedule): number | undefined {
  const { failure } = schedule.state;
  if (!failure || hasRequestSince(schedule, failure.at)) return undefined;
  const end = failure.at + Math.min(FIRST_BACKOFF * 2 ** (failure.count - 1), MAX_BACKOFF);
  return schedule.now < end ? end : undefined;
}

/** A restore counts as a request: until the next snapshot, the newest one holds the discarded state. */
function hasRequestSince({ init, requests }: Schedule, time: number): boolean {
  return [...requests, init.recovery?.restored].some((request) => request !== undefined && request.at > time);
}
