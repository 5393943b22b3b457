/** Which waits have lasted too long. A wait begins anew after every failed call or retry, so its own age cannot tell. */
import { MINUTE, SECOND } from '../../core/clock.ts';
import { contentHash } from '../../core/documents.ts';
import { waitRuleOf } from '../../core/wait-reasons.ts';
import type { Progress, ReportedWait, Vigil } from '../../store/table/reports.ts';

/** Three scheduled passes. */
const LONGEST_GAP = 150 * SECOND;
/** For the pass that acts on a deadline. */
const TIME_TO_ACT = 5 * MINUTE;

export function keepVigils(before: readonly Vigil[], waits: readonly ReportedWait[], now: number): Vigil[] {
  const waitsFor = Map.groupBy(waits, ({ reason }) => reason);
  const reasons = new Set([...before.map(({ reason }) => reason), ...waitsFor.keys()]);
  return [...reasons].flatMap((reason) => {
    const vigil = before.find((each) => each.reason === reason);
    return keepVigil(vigil, waitsFor.get(reason) ?? [], now) ?? [];
  });
}

function keepVigil(vigil: Vigil | undefined, waits: readonly ReportedWait[], now: number): Vigil | undefined {
  const progress = noteProgress(vigil?.progress, waits, now);
  if (vigil && now - (vigil.missedAt ?? now) < LONGEST_GAP) {
    const isSeen = waits.some(({ subject }) => subject === vigil.subject);
    return { ...vigil, progress, missedAt: isSeen ? undefined : (vigil.missedAt ?? now) };
  }
  const [oldest] = waits.toSorted((a, b) => a.since - b.since);
  return oldest && { reason: oldest.reason, subject: oldest.subject, since: oldest.since, progress };
}

function noteProgress(before: Progress | undefined, waits: readonly ReportedWait[], now: number): Progress | undefined {
  const sign = waits[0] && waitRuleOf(waits[0].reason).progress;
  if (!sign) return before;
  const count = waits.length;
  const news = sign === 'detail' ? contentHash(waits.map(({ detail }) => detail)) : undefined;
  const hasMoved = before && (count < before.count || news !== before.news);
  return { count, news, movedAt: hasMoved ? now : before?.movedAt };
}

export function overdueAmong(waits: readonly ReportedWait[], vigils: readonly Vigil[], now: number): ReportedWait[] {
  return waits.filter(({ reason, subject, since, deadline }) => {
    const { after, endsAtDeadline } = waitRuleOf(reason);
    if (endsAtDeadline && deadline !== undefined && now < deadline + TIME_TO_ACT) return false;
    const vigil = vigils.find((each) => each.reason === reason);
    const began = vigil?.subject === subject ? vigil.since : since;
    return now - Math.max(began, vigil?.progress?.movedAt ?? began) >= after;
  });
}
