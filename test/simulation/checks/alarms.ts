/** A wait that lasts raises its alarm when the runbook says that it does. */
import { readFileSync } from 'node:fs';
import { HOUR, MINUTE } from '../../../shared/core/clock.ts';
import type { LaneReport } from '../../../shared/store/table/reports.ts';
import { isTearingDown } from '../world/actual-state.ts';
import type { World } from '../world/world.ts';
import { EXPLAINED_WITHIN, MAX_STALENESS } from './tolerances.ts';

const PAST_A_DEADLINE = 5 * MINUTE;

/** From its tables' rows, of which it leaves out those that count from the last progress. */
const RAISED = new Map(
  readFileSync(new URL('../../../docs/runbook.md', import.meta.url), 'utf8')
    .split(/^## /m)
    .flatMap((entry) =>
      [...entry.matchAll(/^\| (`.+?`) +\| (?:(\d+) (minute|hour)s?|At once) +\|/gm)].flatMap(
        ([, names = '', count = 0, unit]) => {
          const threshold = { alarm: entry.split('\n')[0], after: Number(count) * (unit === 'hour' ? HOUR : MINUTE) };
          return names.split(', ').map((name) => [name.slice(1, -1), threshold] as const);
        },
      ),
    ),
);

export function checkAlarms(world: World): void {
  const { clock, samples, storage } = world;
  let seen = new Map<string, number>();
  const isRaised = (alarm = ''): boolean =>
    samples.some(
      ({ at, dimensions }) =>
        Object.values<string>(dimensions ?? {}).includes(alarm) && clock.now() - at < EXPLAINED_WITHIN,
    );

  clock.after(MINUTE, function look() {
    clock.after(MINUTE, look);
    const before = seen;
    seen = new Map();
    // A lane that is silent has an alarm of its own.
    const reports = storage.records<LaneReport>('report').filter(({ at }) => clock.now() - at < MAX_STALENESS);
    for (const wait of isTearingDown(world) ? [] : reports.flatMap(({ waits }) => waits)) {
      const { subject, reason, since } = wait;
      const key = `${subject} ${reason} ${since}`;
      const minutes = (before.get(key) ?? -1) + 1;
      seen.set(key, minutes);
      const { alarm, after = Number.POSITIVE_INFINITY } = RAISED.get(reason) ?? {};
      const due = 'deadline' in wait ? Math.max(after, longestTimeout(world) + PAST_A_DEADLINE) : after;
      if (minutes * MINUTE > due + EXPLAINED_WITHIN && !isRaised(alarm))
        world.violate(`${subject} has shown ${reason} for longer than the runbook says, without ${alarm}`);
    }
  });
}

function longestTimeout({ spec: { timers, groups } }: World): number {
  const ofGroups = groups.flatMap(({ drainTimeout, joinDeadline = 0 }) => [drainTimeout, joinDeadline]);
  return Math.max(timers.joinDeadline, timers.absenceGrace, timers.revivalDeadline, ...ofGroups);
}
