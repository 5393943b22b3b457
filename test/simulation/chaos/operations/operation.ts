import type { Simulation } from '../../simulation.ts';
import { instances } from '../../world/actual-state.ts';
import type { Rng } from '../../world/rng.ts';

export type Operation = (simulation: Simulation, rng: Rng) => void;

export function pickNonTerminating(simulation: Simulation, rng: Rng, group: string): string | undefined {
  return rng.pick(instances(simulation, group).filter(({ state }) => !state.startsWith('Terminating')))?.id;
}

/** Waits up to `latest`, and then often for a lane's next change, since the gaps between two changes are short. */
export function atRandomTime({ clock, wire }: Simulation, rng: Rng, latest: number, action: () => void): void {
  clock.after(rng.between(0, latest), () => {
    let spared = rng.between(0, 12);
    const cancel = clock.after(rng.chance(0.6) ? latest / 2 : 0, trigger);
    const stop = wire.intercept(({ isWrite, service }) => {
      if (isWrite && service !== 'leases' && spared-- === 0) trigger();
      return undefined;
    });
    function trigger(): void {
      cancel();
      stop();
      clock.after(rng.between(0, 60), action);
    }
  });
}
