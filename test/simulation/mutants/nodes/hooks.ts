import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import type { Role } from '../../../../shared/core/names.ts';
import { failing, givenLaunch, taking, WORKERS } from '../../scenarios/support/cluster.ts';
import type { Simulation } from '../../simulation.ts';
import { cluster } from '../../world/actual-state.ts';
import type { Host, HostProfile } from '../../world/hosts.ts';
import type { World } from '../../world/world.ts';
import { forEachInstance, type Mutant, withWorkerSettings } from '../mutant.ts';
import { addWorker, terminateControlPlane } from '../scenarios.ts';

function completing(role: Role, result: 'CONTINUE' | 'ABANDON', isTime: (host: Host, world: World) => unknown) {
  return forEachInstance(
    role === 'worker' ? 'join' : role,
    { role, state: 'Pending:Wait' },
    (context, instance, world) => {
      const host = world.hosts.all.get(instance.id);
      return host && isTime(host, world) && context.autoScaling.complete(context.spec.name, instance, 'launch', result);
    },
  );
}

const hasJoined = ({ machine }: Host) => machine.runs.some(({ script, result }) => script === 'join' && result);

const addWorkerThatIs = (profile: HostProfile) => (simulation: Simulation) => {
  givenLaunch(simulation, WORKERS, 0, profile);
  addWorker(simulation);
};

export const MUTANTS: Mutant[] = [
  {
    flaw: 'lets a worker into service as it boots',
    violation: 'CONTINUE, though kubeadm has not succeeded on it',
    alter: completing('worker', 'CONTINUE', () => true),
    scenario: addWorker,
  },
  {
    flaw: 'does not wait for a Node to register',
    violation: 'CONTINUE, though it has no Node',
    alter: completing('worker', 'CONTINUE', hasJoined),
    scenario: addWorkerThatIs(taking(20 * SECOND, 'register')),
  },
  {
    flaw: 'does not wait for a Node to be Ready',
    violation: 'CONTINUE, though its Node is not Ready',
    alter: completing(
      'worker',
      'CONTINUE',
      (host, world) => hasJoined(host) && cluster(world)?.store.nodes.get(host.id),
    ),
    scenario: addWorkerThatIs(taking(20 * SECOND, 'ready')),
  },
  {
    flaw: "does not wait for a control-plane node's API server",
    violation: 'CONTINUE, though it is not a voter with an API server',
    alter: completing('control-plane', 'CONTINUE', hasJoined),
    scenario(simulation) {
      simulation.hosts.listeners.push(({ address }, action) => {
        if (action !== 'promote') return;
        const { apiServers } = simulation.cluster;
        simulation.clock.after(0, function stopOnceStarted() {
          if (!apiServers.delete(address)) return void simulation.clock.after(10, stopOnceStarted);
          simulation.clock.after(20 * SECOND, () => apiServers.add(address));
        });
      });
      terminateControlPlane(simulation);
    },
  },
  {
    flaw: 'gives up on a worker before its deadline',
    violation: 'ABANDON, though it has neither failed nor run out of time',
    alter: withWorkerSettings({ joinDeadline: 10 * SECOND }),
    scenario: addWorkerThatIs(taking(MINUTE, 'ready')),
  },
  {
    flaw: 'abandons a launch without keeping the reason',
    violation: 'ABANDON, though no reason is on record',
    alter: completing('worker', 'ABANDON', hasJoined),
    scenario: addWorkerThatIs(failing('preflight')),
  },
];
