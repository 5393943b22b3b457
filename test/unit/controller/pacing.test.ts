import { describe, expect, it } from 'vitest';
import { nextAllowedAt } from '../../../shared/controller/pacing.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';

/** The rest after each of some passes, which follow each other as soon as they may. */
function restsAfter(passes) {
  let [now, allowedAt] = [0, Number.NEGATIVE_INFINITY];
  return passes.map(({ read, apply = 0, idleBefore = 0 }) => {
    const startedAt = Math.max(now, allowedAt) + idleBefore;
    now = startedAt + read + apply;
    allowedAt = nextAllowedAt(allowedAt, { startedAt, now }, read);
    return Math.max(allowedAt - now, 0);
  });
}

/** Thirty passes of 100 ms, and four more for the time that those take. */
const PASSES_IN_A_BURST = 34;
const many = (pass) => Array.from({ length: 100 }, () => pass);

describe('a lane in a large cluster', () => {
  it('does not rest in its first three seconds of reading, and then reads for an eighth of the time', () => {
    const rests = restsAfter(many({ read: 100 }));
    expect(rests.findIndex((rest) => rest > 0)).toBe(PASSES_IN_A_BURST);
    expect(rests.at(-1)).toBe(700);
  });

  it('rests for two seconds at most', () => {
    expect(Math.max(...restsAfter(many({ read: 10 * SECOND })))).toBe(2 * SECOND);
  });

  it('does not rest while its actions take most of its time', () => {
    expect(Math.max(...restsAfter(many({ read: 100, apply: SECOND })))).toBe(0);
  });

  it('has its burst again after a quiet time', () => {
    const rests = restsAfter([...many({ read: 100 }), { read: 100, idleBefore: MINUTE }, ...many({ read: 100 })]);
    expect(rests.slice(100).findIndex((rest) => rest > 0)).toBe(PASSES_IN_A_BURST);
  });
});
