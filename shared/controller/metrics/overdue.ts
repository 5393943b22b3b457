/** Finds overdue waits. A wait restarts after each failed call or retry, so its own age is not enough. */
import { MINUTE, SECOND } from '../../core/clock.ts';
import { contentHash } from '../../core/documents.ts';
import { waitRuleOf } from '../../core/wait-reasons.ts';
import type { PendingAlarm, Progress, ReportedWait } from '../../store/table/reports.ts';

/** A pending alarm survives a gap of this length, which is three scheduled passes. */
const MAX_GAP = 150 * SECOND;
/** Time allowed after a deadline for a pass to act on it. */
const TIME_TO_ACT = 5 * MINUTE;

type Waits = readonly ReportedWait[];

export function trackAlarms(before: readonly PendingAlarm[], waits: Waits, now: number): PendingAlarm[] {
  const waitsFor = Map.groupBy(waits, ({ reason }) => reason);
  const reasons = new Set([...before.map(({ reason }) => reason), ...waitsFor.keys()]);
  return [...reasons].flatMap((reason) => {
    const pending = before.find((each) => each.reason === reason);
    return trackAlarm(pending, waitsFor.get(reason) ?? [], now) ?? [];
  });
}

function trackAlarm(pending: PendingAlarm | undefined, waits: Waits, now: number): PendingAlarm | undefined {
  const progress = trackProgress(pending?.progress, waits, now);
  if (pending && now - (pending.missedAt ?? now) < MAX_GAP) {
    const isSeen = waits.some(({ subject }) => subject === pending.subject);
    return { ...pending, progress, missedAt: isSeen ? undefined : (pending.missedAt ?? now) };
  }
  const [oldest] = waits.toSorted((a, b) => a.since - b.since);
  return oldest && { reason: oldest.reason, subject: oldest.subject, since: oldest.since, progress };
}

function trackProgress(before: Progress | undefined, waits: Waits, now: number): Progress | undefined {
  const sign = waits[0] && waitRuleOf(waits[0].reason).progress;
  if (!sign) return before;
  const count = waits.length;
  const detailHash = sign === 'detail' ? contentHash(waits.map(({ detail }) => detail)) : undefined;
  const hasMoved = before && (count < before.count || detailHash !== before.detailHash);
  return { count, detailHash, movedAt: hasMoved ? now : before?.movedAt };
}

export function overdueWaits(waits: Waits, pendingAlarms: readonly PendingAlarm[], now: number): ReportedWait[] {
  return waits.filter(({ reason, subject, since, deadline }) => {
    const { after, endsAtDeadline } = waitRuleOf(reason);
    if (endsAtDeadline && deadline !== undefined && now < deadline + TIME_TO_ACT) return false;
    const pending = pendingAlarms.find((each) => each.reason === reason);
    const began = pending?.subject === subject ? pending.since : since;
    return now - Math.max(began, pending?.progress?.movedAt ?? began) >= after;
  });
}
