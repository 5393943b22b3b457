import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { PORTS, REPLACE_ANNOTATION } from '../../../shared/core/names.ts';
import { CLUSTER_ID, type InitRecord, inits } from '../../../shared/store/table/cluster.ts';
import { replace, restore } from '../operator.ts';
import { CONTROL_PLANE, firstInService, launched } from '../scenarios/support/cluster.ts';
import type { Simulation } from '../simulation.ts';
import { annotate } from '../user-edits.ts';
import { recovery } from '../world/actual-state.ts';
import type { World } from '../world/world.ts';
import { idling, type Mutant, skipping } from './mutant.ts';
import { killControlPlanes, terminateControlPlane } from './scenarios.ts';

const targetGroupOf = ({ cloud, account }: Simulation) => cloud.loadBalancing.targetGroup(account.targetGroup);

/** Once the control plane has had time to grow back. */
function forgetThatItIsRestored(world: World): boolean {
  const [init] = world.storage.records<InitRecord>('init');
  const { at = Number.POSITIVE_INFINITY } = init?.recovery?.restored ?? {};
  if (init?.recovery && world.clock.now() > at + 2 * MINUTE) {
    void world.storage.table.write([
      inits.put(CLUSTER_ID, { ...init, recovery: { ...init.recovery, restored: undefined } }),
    ]);
    forgetful.add(world);
  }
  return forgetful.has(world);
}
const forgetful = new WeakSet<World>();

export const MUTANTS: Mutant[] = [
  ...[
    ['tag-volume', 'the volume * is neither deleted nor kept'],
    ['detach-volume', 'the copy * is not deleted'],
    ['delete-volume-snapshot', 'the EBS snapshot * is not deleted'],
  ].map(([kind = '', violation = '']) => ({
    flaw: `never takes the action ${kind}`,
    violation,
    shape: { settings: { timers: { backupInterval: '1m' } } },
    isFromCreation: true,
    settlesWithin: 2 * MINUTE,
    alter: skipping(kind),
    async scenario(simulation: Simulation) {
      killControlPlanes(1)(await simulation.settle());
      await simulation.runFor(3 * MINUTE);
    },
  })),
  {
    flaw: 'keeps a control-plane node whose member does not run',
    violation: 'the member * is missing',
    shape: { controlPlanes: 3 },
    alter: idling(),
    scenario(simulation) {
      const { etcd } = simulation.cluster;
      etcd.remove(etcd.at(launched(simulation, CONTROL_PLANE, 2).address)?.id ?? '');
    },
  },
  {
    flaw: 'does not register a control-plane node again',
    violation: 'the target * is missing',
    settlesWithin: 2 * MINUTE,
    alter: idling(),
    scenario: (simulation) =>
      targetGroupOf(simulation).deregister({ address: launched(simulation, CONTROL_PLANE).address, port: PORTS.api }),
  },
  {
    flaw: 'deregisters no stale target',
    violation: 'the target 10.0.9.9 * is left over',
    settlesWithin: 2 * MINUTE,
    alter: idling(),
    scenario: (simulation) => targetGroupOf(simulation).register({ address: '10.0.9.9', port: PORTS.api }),
  },
  {
    flaw: 'does not record that a restore has ended',
    violation: 'the cluster is being restored',
    settlesWithin: 30 * SECOND,
    alter: idling(forgetThatItIsRestored),
    async scenario(simulation) {
      simulation.mayLoseQuorum = true;
      restore(simulation);
      await simulation.until('it is restored', () => recovery(simulation)?.restored);
      await simulation.runFor(2 * MINUTE);
    },
  },
  {
    flaw: 'replaces no control-plane node that is named',
    violation: 'a request in replace#control-plane is open',
    settlesWithin: 4 * MINUTE,
    alter: idling(),
    scenario: (simulation) => replace(simulation, firstInService(simulation, CONTROL_PLANE)),
  },
  {
    flaw: 'replaces no control-plane node that is annotated',
    violation: '* is not replaced',
    settlesWithin: 4 * MINUTE,
    alter: idling(),
    scenario: (simulation) => annotate(simulation, firstInService(simulation, CONTROL_PLANE), REPLACE_ANNOTATION),
  },
  {
    flaw: 'keeps its records of a control-plane node that has left',
    violation: 'the shutdown of * is left over',
    settlesWithin: 4 * MINUTE,
    alter: skipping('delete-state'),
    scenario: terminateControlPlane,
  },
  {
    flaw: 'removes no unknown member',
    violation: 'the member 10.0.9.9 is left over',
    alter: skipping('remove-member'),
    scenario: ({ cluster }) => cluster.etcd.addLearner('10.0.9.9'),
  },
  {
    flaw: 'retires no certificate key',
    violation: 'a certificate key is not retired',
    alter: {
      clients: (clients) => ({
        ...clients,
        certificateKeys: {
          read: (id) => clients.certificateKeys.read(id),
          label: (id, label) => clients.certificateKeys.label(id, label),
          write: async (id, text) => (JSON.parse(text).key ? clients.certificateKeys.write(id, text) : undefined),
        },
      }),
    },
    scenario: terminateControlPlane,
  },
];
