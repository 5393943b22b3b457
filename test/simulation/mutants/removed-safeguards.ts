/** Muster with one safeguard taken out, to show that the checks can fail. */
import type { ControlPlane } from '../../../functions/control-plane/state/world.ts';
import { dueForRollout } from '../../../functions/reconcile/replacement/rollouts.ts';
import type { World } from '../../../functions/reconcile/state/world.ts';
import type { Table, Write } from '../../../shared/clients/aws/table.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { Alterations } from '../world/lambda/lanes.ts';
import { withSnapshot } from './mutant.ts';

/** The cluster counts as initialised only while a control-plane node answers. */
export const withoutInitRecord = withSnapshot('control-plane', (world: ControlPlane) => {
  if (world.init?.state !== 'done') return { ...world, wasInitialised: false };
  return isUnknown(world.members) ? { ...world, init: undefined, wasInitialised: false } : world;
});

/** Every invocation runs its lane, and no write is fenced. */
export const withoutLease: Alterations = {
  clients: (clients) => ({
    ...clients,
    leases: {
      ...clients.leases,
      acquire: async () => 0,
      renew: async () => 0,
      countWake: async () => true,
      release: async () => true,
    },
    table: new Proxy(clients.table, {
      get: (table, method: keyof Table) =>
        method === 'write' ? (writes: Write[]) => table.write(writes) : table[method],
    }),
  }),
};

/** An instance that one answer from EC2 leaves out counts as terminated. */
export const missingMeansTerminated: Alterations = {
  clients: (clients) => ({
    ...clients,
    ec2: {
      ...clients.ec2,
      async machines(ids) {
        const shown = await clients.ec2.machines(ids);
        const gone = { state: 'terminated', names: [], isDetached: false, securityGroupIds: [] };
        return ids.map((id) => shown.find((machine) => machine.id === id) ?? { id, ...gone });
      },
    },
  }),
};

/** Outdated workers wait for no stack, no control plane and no canary. */
export const alwaysRolling: Alterations = {
  lane: (lane) => ({
    ...lane,
    async observe(context) {
      const world = (await lane.observe(context)) as World;
      if (lane.name !== 'reconcile' || isUnknown(world)) return world;
      const rollouts = new Map(
        [...world.rollouts].map(([name, each]) => [
          name,
          { ...each, stage: each.outdated.size > 0 ? ('rolling' as const) : each.stage },
        ]),
      );
      const workers = world.workers.map((each) => ({ ...each, pods: each.pods ?? [] }));
      return { ...world, workers, rollouts, due: dueForRollout({ ...world, rollouts }) };
    },
  }),
};

/** A canary is rolled back without lowering the desired capacity. */
export const withoutDecrement: Alterations = {
  clients: (clients) => ({
    ...clients,
    autoScaling: {
      ...clients.autoScaling,
      terminate: (each) => clients.autoScaling.terminate(each, { shrink: false }),
      decrement: async () => undefined,
    },
  }),
};

/** Every member counts towards the quorum, so any can be spared. */
export const withoutQuorumCheck = withSnapshot('control-plane', (world: ControlPlane) =>
  isUnknown(world.members)
    ? world
    : { ...world, members: world.members.map((member) => ({ ...member, isHealthy: true })) },
);
