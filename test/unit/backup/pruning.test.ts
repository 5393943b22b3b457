import { describe, expect, it } from 'vitest';
import { snapshotsToPrune } from '../../../functions/backup/retention.ts';
import { DAY, HOUR, MINUTE } from '../../../shared/core/clock.ts';
import { DEFAULTS } from '../../../shared/spec/defaults.ts';

const now = Date.UTC(2030, 5, 1, 12, 5);
const aged = (age) => ({ id: `${age}`, takenAt: now - age });
const every = (step, span) => Array.from({ length: span / step }, (_, index) => aged(index * step));

function kept(snapshots, at = now, recovery = undefined, retention = DEFAULTS.backupRetention) {
  const gone = new Set(snapshotsToPrune(snapshots, at, retention, recovery));
  return snapshots.filter((snapshot) => !gone.has(snapshot));
}

describe('pruning', () => {
  it('keeps all for 6 hours, one an hour for 7 days, and one a day for 90', () => {
    const ages = kept(every(15 * MINUTE, 100 * DAY)).map(({ takenAt }) => now - takenAt);
    const within = (from, to) => ages.filter((age) => age >= from && age < to).length;

    expect(within(0, 6 * HOUR)).toBe(24);
    expect(within(6 * HOUR, 7 * DAY)).toBe(7 * 24 - 6);
    expect(within(7 * DAY, 90 * DAY)).toBe(83);
    expect(within(90 * DAY, 100 * DAY)).toBe(0);
  });

  it.each([
    [2 * HOUR, 8],
    [3 * DAY, 24 + 3 * 24 - 6],
    [120 * DAY, 24 + 7 * 24 - 6 + 113],
  ])('keeps nothing beyond a retention of %i ms, and thins out as usual within it', (retention, count) => {
    const left = kept(every(15 * MINUTE, 130 * DAY), now, undefined, retention);

    expect(left).toHaveLength(count);
    expect(now - left.at(-1).takenAt).toBeLessThan(retention);
  });

  it('leaves the same snapshots when it runs after each one as when it runs once', () => {
    const all = every(35 * MINUTE, 14 * DAY).reverse();
    let stepwise = [];
    for (const snapshot of all) stepwise = kept([...stepwise, snapshot], snapshot.takenAt);

    expect(stepwise).toEqual(kept(all));
  });

  it('keeps the newest five, however old', () => {
    const ancient = every(MINUTE, 8 * MINUTE);

    expect(kept(ancient, now + 400 * DAY)).toEqual(ancient.slice(0, 5));
  });

  it('keeps what the latest restore began from, and the last of what it replaced', () => {
    const [replaced, source] = [aged(100 * DAY), aged(102 * DAY)];
    const recent = every(MINUTE, 5 * MINUTE);
    const restored = { at: replaced.takenAt + MINUTE, snapshotId: source.id };

    expect(kept([...recent, replaced, aged(101 * DAY), source], now, { restored })).toEqual([
      ...recent,
      replaced,
      source,
    ]);
  });

  it('keeps the last of what an earlier restore replaced for 30 days', () => {
    const [replaced, firstOfItsDay] = [aged(29 * DAY), aged(29 * DAY + MINUTE)];
    const all = [...every(MINUTE, 5 * MINUTE), replaced, firstOfItsDay];
    const recovery = { earlierEnds: [replaced.takenAt + MINUTE] };

    expect(kept(all, now, recovery)).toContain(replaced);
    expect(kept(all, now + 2 * DAY, recovery)).not.toContain(replaced);
  });
});
