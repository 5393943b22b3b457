/** Muster with one of a restore's safeguards taken out, to show that the checks can fail. */
import type { ControlPlaneSnapshot } from '../../../functions/control-plane/observe.ts';
import type { Table } from '../../../shared/clients/table.ts';
import { isUnknown } from '../../../shared/observed.ts';
import type { Alterations } from '../world/lanes.ts';

/** A lane clears whichever request is stored, and not only the one that it read. */
export const withoutConditions: Alterations = {
  clients(clients) {
    const write: Table['write'] = (writes, fence) =>
      clients.table.write(
        writes.map((each) => ({ ...each, ifBody: undefined })),
        fence,
      );
    const table = new Proxy(clients.table, {
      get: (real, name: keyof Table) => (name === 'write' ? write : real[name]),
    });
    return { ...clients, table };
  },
};

/** A named snapshot that proves corrupt gives way to another. */
export const withFallback: Alterations = {
  lane: (lane) => ({
    ...lane,
    async observe(context) {
      const world = (await lane.observe(context)) as ControlPlaneSnapshot;
      if (lane.name !== 'control-plane' || isUnknown(world) || !world.init?.recovery?.refused.length) return world;
      return { ...world, init: { ...world.init, recovery: { ...world.init.recovery, snapshotId: undefined } } };
    },
  }),
};
