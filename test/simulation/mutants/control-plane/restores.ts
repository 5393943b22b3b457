import type { Table } from '../../../../shared/clients/aws/table.ts';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { cancelRestore, restore } from '../../operator.ts';
import { beforeWriteTo, writeAndBackUp } from '../../scenarios/support/recovery.ts';
import type { Simulation } from '../../simulation.ts';
import type { Alterations } from '../../world/lambda/lanes.ts';
import { type Mutant, withSnapshot } from '../mutant.ts';

const shape = { settings: { timers: { backupInterval: '2m' } } };

const withoutConditions: Alterations = {
  clients(clients) {
    const write: Table['write'] = (writes, fence) =>
      clients.table.write(
        writes.map((each) => ({ ...each, ifBody: undefined })),
        fence,
      );
    const table = new Proxy(clients.table, { get: (real, name) => (name === 'write' ? write : real[name]) });
    return { ...clients, table };
  },
};

/** Asks for the newest of two snapshots, and returns both. */
async function askForNewest(simulation: Simulation) {
  simulation.mayLoseQuorum = true;
  const [older, newest] = [simulation.bucket.newestFirst()[0], await writeAndBackUp(simulation, 'newest')];
  restore(simulation, newest?.snapshot.id);
  return { older, newest };
}

export const MUTANTS: Mutant[] = [
  {
    flaw: 'clears a later request than the one that it read',
    violation: 'restored another snapshot than',
    shape,
    alter: withoutConditions,
    async scenario(simulation) {
      const { older } = await askForNewest(simulation);
      beforeWriteTo(simulation, 'init', () => restore(simulation, older?.snapshot.id));
    },
  },
  {
    flaw: 'begins a restore whose request has just been cancelled',
    violation: 'a restore began that had been cancelled',
    alter: withoutConditions,
    scenario(simulation) {
      restore(simulation);
      beforeWriteTo(simulation, 'init', () => cancelRestore(simulation));
    },
  },
  {
    flaw: 'restores another snapshot when the named one is corrupt',
    violation: 'restored another snapshot than',
    shape,
    alter: withSnapshot('control-plane', (world) => {
      const { recovery } = world.init;
      if (!recovery?.refused.length) return world;
      return { ...world, init: { ...world.init, recovery: { ...recovery, snapshotId: undefined } } };
    }),
    async scenario(simulation) {
      Object.assign((await askForNewest(simulation)).newest ?? {}, { isCorrupt: true });
      await simulation.runFor(4 * MINUTE);
      restore(simulation);
    },
  },
];
