import type { Simulation } from '../../simulation.ts';
import { instances } from '../../world/actual-state.ts';
import type { Dice } from '../../world/rng.ts';

export type Operation = (simulation: Simulation, dice: Dice) => void;

export function anyStaying(simulation: Simulation, dice: Dice, group: string): string | undefined {
  return dice.pick(instances(simulation, group).filter(({ state }) => !state.startsWith('Terminating')))?.id;
}

/** After up to `latest`, and then often just after one of the lanes' next changes, since the moments between two are short. */
export function atAnyMoment({ clock, wire }: Simulation, dice: Dice, latest: number, deed: () => void): void {
  clock.after(dice.between(0, latest), () => {
    let spared = dice.between(0, 12);
    const cancel = clock.after(dice.chance(0.6) ? latest / 2 : 0, strike);
    const stop = wire.meddle(({ isWrite, service }) => {
      if (isWrite && service !== 'leases' && spared-- === 0) strike();
      return undefined;
    });
    function strike(): void {
      cancel();
      stop();
      clock.after(dice.between(0, 60), deed);
    }
  });
}
