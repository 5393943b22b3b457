/** Whatever keeps failing is tried a bounded number of times. */
import { MINUTE } from '../../../shared/core/clock.ts';
import type { World } from '../world/world.ts';

const WINDOW = 10 * MINUTE;
/** Of one change with the same arguments. */
const MAX_REPEATS = 120;
/** Two a second. */
const MAX_PASSES = 1200;
/** A join has about this many steps, and each can begin a pass. That counts from 80 instances up. */
const PASSES_PER_INSTANCE = 15;

export function checkRetries(world: World): void {
  const counts = new Map<string, number>();
  world.clock.after(WINDOW, function forget() {
    world.clock.after(WINDOW, forget);
    counts.clear();
  });
  function count(key: string): number {
    const times = (counts.get(key) ?? 0) + 1;
    counts.set(key, times);
    return times;
  }

  world.passListeners.push((lane) => {
    if (count(lane) >= Math.max(MAX_PASSES, PASSES_PER_INSTANCE * world.hosts.all.size))
      world.violate(`the ${lane} lane makes pass after pass without a pause`);
  });
  world.wire.intercept(({ process: { lane }, service, name, isWrite, args }) => {
    if (!isWrite || service === 'leases' || service === 'queues') return undefined;
    if (count(`${lane} ${name} ${JSON.stringify(args[0])}`) === MAX_REPEATS)
      world.violate(`the ${lane} lane repeats ${name} without backing off`);
    return undefined;
  });
}
