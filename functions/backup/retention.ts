/** Which snapshots are kept, and which are pruned. */
import type { Snapshot } from '../../shared/clients/snapshots/snapshots.ts';
import { DAY, HOUR } from '../../shared/core/clock.ts';
import type { Recovery } from '../../shared/store/table/cluster.ts';
import { undoSnapshots } from '../../shared/store/undo.ts';

const ALWAYS_KEPT = 5;
const ALL_FOR = 6 * HOUR;
const TIERS = [
  { onePer: HOUR, lasts: 7 * DAY },
  { onePer: DAY, lasts: Number.POSITIVE_INFINITY },
];

/** The snapshots that may be deleted. Each hour and day keeps its first, which no later snapshot can displace. */
export function snapshotsToPrune(
  snapshots: readonly Snapshot[],
  now: number,
  retention: number,
  recovery?: Recovery,
): Snapshot[] {
  const newestFirst = snapshots.toSorted((a, b) => b.takenAt - a.takenAt);
  const youngerThan = (age: number) => (snapshot: Snapshot) => now - snapshot.takenAt < Math.min(age, retention);
  const undoing = undoSnapshots(newestFirst, now, recovery);
  const kept = new Set([
    ...newestFirst.slice(0, ALWAYS_KEPT),
    ...newestFirst.filter(youngerThan(ALL_FOR)),
    ...TIERS.flatMap(({ onePer, lasts }) => firstOfEach(onePer, newestFirst).filter(youngerThan(lasts))),
    ...newestFirst.filter(({ id }) => undoing.has(id) || id === recovery?.restored?.snapshotId),
  ]);
  return newestFirst.filter((snapshot) => !kept.has(snapshot));
}

function firstOfEach(period: number, newestFirst: readonly Snapshot[]): Snapshot[] {
  return [...new Map(newestFirst.map((snapshot) => [Math.floor(snapshot.takenAt / period), snapshot])).values()];
}
