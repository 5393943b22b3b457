import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { deadlinesOf, leadTimeFor } from '../../../shared/nodes/drain/deadlines.ts';

function deadlinesWith({ timeout = 15 * MINUTE, hookTimeout = 30 * MINUTE, isPaused = false, reclaimAt = undefined }) {
  const cluster = { spec: { timers: { hookTimeout } }, pauses: isPaused ? [{ reason: 'an incident', at: 0 }] : [] };
  const drain = { startedAt: 0, deadline: timeout, reclaimAt };
  return deadlinesOf(cluster, { group: 'general', terminatingSince: 0, drain }, drain);
}

describe("a terminating instance's deadline", () => {
  it.each([
    ["is its group's", {}, 15 * MINUTE],
    ['comes before its hook expires', { timeout: 48 * HOUR }, 48 * HOUR - 5 * MINUTE],
    ['is put off by a pause, for as long as its hook lives', { isPaused: true }, 48 * HOUR - 5 * MINUTE],
    ['counts a hundred timeouts to a hook', { isPaused: true, hookTimeout: MINUTE }, 95 * MINUTE],
    ['is not put off past a reclaim', { isPaused: true, reclaimAt: 2 * MINUTE }, 2 * MINUTE],
    ['is not put off by a later reclaim', { timeout: MINUTE, reclaimAt: 2 * MINUTE }, MINUTE],
  ])('%s', (_, given, deadline) => {
    expect(deadlinesWith(given).deadline).toBe(deadline);
  });
});

describe('a blocked pod is deleted', () => {
  it.each([
    ['one grace period before the deadline', 10 * MINUTE, {}, 10 * MINUTE],
    ['half way, when the drain cannot hold its grace period', 7 * DAY, {}, 450 * SECOND],
    ['at once, when EC2 leaves it less than its grace period', 5 * MINUTE, { reclaimAt: 2 * MINUTE }, 5 * MINUTE],
  ])('%s', (_, gracePeriod, given, notice) => {
    expect(leadTimeFor({ gracePeriod }, deadlinesWith(given))).toBe(notice);
  });
});
