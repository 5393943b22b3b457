import { MINUTE } from '../../../../shared/core/clock.ts';
import { corruptVolumeOf } from '../../control-plane-faults.ts';
import { CONTROL_PLANE, launched } from '../../scenarios/support/cluster.ts';
import { writeNote } from '../../scenarios/support/recovery.ts';
import type { Simulation } from '../../simulation.ts';
import { inLane, type Mutant, withSnapshot } from '../mutant.ts';
import { killControlPlanes } from '../scenarios.ts';

function changing(kind: string, change: (action) => object): Mutant['alter'] {
  return inLane(CONTROL_PLANE, (lane) => ({
    apply: (action, ...rest) => lane.apply(action.kind === kind ? { ...action, ...change(action) } : action, ...rest),
  }));
}

function writeAndLoseAll(simulation: Simulation): void {
  writeNote(simulation, 'the very last');
  killControlPlanes(3)(simulation);
}

function loseMostDisksToo(simulation: Simulation): void {
  for (const index of [0, 1]) corruptVolumeOf(simulation, launched(simulation, CONTROL_PLANE, index).id);
  writeAndLoseAll(simulation);
}

const shape = { controlPlanes: 3, settings: { timers: { backupInterval: '2m' } } } as const;

export const MUTANTS: Mutant[] = [
  {
    flaw: "restores one member's disk, and lets no quorum decide",
    violation: 'lost an acknowledged write, though a majority of the disks exists',
    shape,
    alter: changing('send-restore', ({ copies }) => ({
      copies: { ...copies, attached: copies.attached.slice(-1), mayLoseWrites: true },
    })),
    scenario: writeAndLoseAll,
  },
  {
    flaw: 'takes any restore for complete',
    violation: 'lost writes, and Muster does not say so',
    shape,
    alter: changing('finish-restore', ({ recovery }) => ({
      recovery: { ...recovery, restored: { ...recovery.restored, mayHaveLostSince: undefined } },
    })),
    scenario: loseMostDisksToo,
  },
  {
    flaw: 'deletes the volumes that a recovery could not restore in full',
    violation: 'was deleted with the only copy of a write',
    shape,
    alter: changing('finish-restore', ({ recovery }) => ({ recovery: { ...recovery, keptVolumes: [] } })),
    scenario: loseMostDisksToo,
  },
  {
    flaw: 'waits for no snapshot before it deletes a volume',
    violation: 'was deleted with the only copy of a write',
    alter: withSnapshot(CONTROL_PLANE, (world) => ({
      ...world,
      backups: { ...world.backups, newest: { ...world.backups.newest, takenAt: world.now } },
    })),
    scenario(simulation) {
      writeNote(simulation, 'in no snapshot');
      simulation.terminate(launched(simulation, CONTROL_PLANE).id);
      return simulation.runFor(3 * MINUTE);
    },
  },
];
