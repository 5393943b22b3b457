/** No hook is left to expire. */
import type { Cancel } from '../../../../shared/core/clock.ts';
import { instances, stateOf } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';

/** Returns a function that gives the time at which an instance entered its lifecycle state. */
export function trackLifecycles(world: World): (id: string) => number {
  const { clock, cloud, wire, spec, timeline } = world;
  const entered = new Map<string, { state: string; at: number }>();
  const timeouts = new Map<string, Cancel>();

  function restartTimeout(id: string): void {
    timeouts.get(id)?.();
    if (!stateOf(world, id)?.endsWith(':Wait')) return;
    const expire = (): void => world.violate(`the hook of ${id} expired`);
    timeouts.set(id, clock.after(spec.timers.hookTimeout - 1, expire));
  }

  cloud.autoScaling.onChange((group) => {
    for (const { id, state } of instances(world, group)) {
      if (entered.get(id)?.state === state) continue;
      entered.set(id, { state, at: clock.now() });
      timeline.note(id, state);
      restartTimeout(id);
    }
  });

  // The wire records whose heartbeat it is, and the cloud whether it was throttled.
  let beating = '';
  wire.onWrite(({ args }) => {
    beating = (args[0] as { InstanceId?: string } | undefined)?.InstanceId ?? '';
  });
  cloud.calls.onCall(({ action, error }) => {
    if (action === 'RecordLifecycleActionHeartbeat' && (!error || error.status >= 500)) restartTimeout(beating);
  });

  return (id) => entered.get(id)?.at ?? clock.now();
}
