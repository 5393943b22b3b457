/** Which waits have lasted too long. A wait begins anew after every failed call or retry, so its own age cannot tell. */
import { MINUTE, SECOND } from '../../core/clock.ts';
import { contentHash } from '../../core/documents.ts';
import { waitRuleOf } from '../../core/wait-reasons.ts';
import type { PendingAlarm, Progress, ReportedWait } from '../../store/table/reports.ts';

/** Three scheduled passes. */
const MAX_GAP = 150 * SECOND;
/** For the pass that acts on a deadline. */
const TIME_TO_ACT = 5 * MINUTE;

export function trackAlarms(
  before: readonly PendingAlarm[],
  waits: readonly ReportedWait[],
  now: number,
): PendingAlarm[] {
  const waitsFor = Map.groupBy(waits, ({ reason }) => reason);
  const reasons = new Set([...before.map(({ reason }) => reason), ...waitsFor.keys()]);
  return [...reasons].flatMap((reason) => {
    const pending = before.find((each) => each.reason === reason);
    return trackAlarm(pending, waitsFor.get(reason) ?? [], now) ?? [];
  });
}

function trackAlarm(
  pending: PendingAlarm | undefined,
  waits: readonly ReportedWait[],
  now: number,
): PendingAlarm | undefined {
  const progress = noteProgress(pending?.progress, waits, now);
  if (pending && now - (pending.missedAt ?? now) < MAX_GAP) {
    const isSeen = waits.some(({ subject }) => subject === pending.subject);
    return { ...pending, progress, missedAt: isSeen ? undefined : (pending.missedAt ?? now) };
  }
  const [oldest] = waits.toSorted((a, b) => a.since - b.since);
  return oldest && { reason: oldest.reason, subject: oldest.subject, since: oldest.since, progress };
}

function noteProgress(before: Progress | undefined, waits: readonly ReportedWait[], now: number): Progress | undefined {
  const sign = waits[0] && waitRuleOf(waits[0].reason).progress;
  if (!sign) return before;
  const count = waits.length;
  const detailHash = sign === 'detail' ? contentHash(waits.map(({ detail }) => detail)) : undefined;
  const hasMoved = before && (count < before.count || detailHash !== before.detailHash);
  return { count, detailHash, movedAt: hasMoved ? now : before?.movedAt };
}

export function overdueWaits(
  waits: readonly ReportedWait[],
  pendingAlarms: readonly PendingAlarm[],
  now: number,
): ReportedWait[] {
  return waits.filter(({ reason, subject, since, deadline }) => {
    const { after, endsAtDeadline } = waitRuleOf(reason);
    if (endsAtDeadline && deadline !== undefined && now < deadline + TIME_TO_ACT) return false;
    const pending = pendingAlarms.find((each) => each.reason === reason);
    const began = pending?.subject === subject ? pending.since : since;
    return now - Math.max(began, pending?.progress?.movedAt ?? began) >= after;
  });
}
