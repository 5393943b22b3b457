/** A restore is undone by restoring the last snapshot of what it replaced. */
import type { Snapshot } from '../clients/snapshots/snapshots.ts';
import { DAY } from '../core/clock.ts';
import type { Recovery } from './table/cluster.ts';

/** The latest restore can be undone for as long as it is the latest. */
export const UNDO_PERIOD = 30 * DAY;
export const HOW_TO_UNDO = '"muster backup list" marks the snapshot that undoes it';

/** Maps a snapshot's id to the end time of the restore that it undoes. */
export function undoSnapshots(newestFirst: readonly Snapshot[], now: number, recovery?: Recovery): Map<string, number> {
  const { earlierEnds = [], restored } = recovery ?? {};
  const ends = [...earlierEnds.filter((at) => now - at < UNDO_PERIOD), ...(restored ? [restored.at] : [])];
  return new Map(
    ends.flatMap((at) => {
      const last = newestFirst.find(({ takenAt }) => takenAt < at);
      return last ? [[last.id, at] as const] : [];
    }),
  );
}
