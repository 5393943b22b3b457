/** Every wait has a reason that `muster status` shows. */

import { CLUSTER } from '../../../shared/controller/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import type { Replacement } from '../../../shared/store/table/replacements.ts';
import { instances, isTearingDown, waits } from '../world/actual-state.ts';
import type { World } from '../world/world.ts';
import { EXPLAINED_WITHIN } from './tolerances.ts';

const LOOK_INTERVAL = MINUTE / 4;
/** A report is truncated there. */
const MAX_WAITS = 200;

export function checkWaits(world: World, inStateSince: (id: string) => number): void {
  const { clock } = world;
  const explainedAt = new Map<string, number>();
  clock.after(LOOK_INTERVAL, function look() {
    clock.after(LOOK_INTERVAL, look);
    const replacing = world.storage.records<Replacement>('replacement').map(({ instanceId }) => instanceId);
    const waiting = instances(world).filter(
      ({ id, state }) => state.endsWith(':Wait') || (state === 'Standby' && replacing.includes(id)),
    );
    if (waiting.length === 0 || isTearingDown(world)) return;
    const shown = waits(world);
    for (const { id, state } of waiting) {
      const isExplained = shown.some(
        ({ subject, reason }) =>
          subject.startsWith(id) ||
          (subject === CLUSTER && reason === 'source-unknown') ||
          (state === 'Standby' && reason === 'repair-suspended'),
      );
      if (isExplained || shown.length >= MAX_WAITS) explainedAt.set(id, clock.now());
      const since = Math.max(explainedAt.get(id) ?? 0, inStateSince(id));
      if (clock.now() - since > EXPLAINED_WITHIN) world.violate(`${id} waits, and no report says why`);
    }
  });
}
