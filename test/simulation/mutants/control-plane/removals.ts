import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { partitionMember } from '../../control-plane-faults.ts';
import { replace } from '../../operator.ts';
import { CONTROL_PLANE, firstInService } from '../../scenarios/support/cluster.ts';
import { cluster } from '../../world/actual-state.ts';
import { forEachInstance, type Mutant, withSnapshot } from '../mutant.ts';
import { killControlPlanes, terminateControlPlane } from '../scenarios.ts';
import { removingMember } from './membership.ts';

const lettingGoAtOnce = forEachInstance(
  'control-plane',
  { role: 'control-plane', state: 'Terminating:Wait' },
  ({ autoScaling, spec }, instance) => autoScaling.complete(spec.name, instance, 'terminate', 'CONTINUE'),
);

export const MUTANTS: Mutant[] = [
  {
    flaw: 'terminates a control-plane node that cannot reach the others',
    violation: 'was terminated, though it is healthy and needed',
    shape: { controlPlanes: 3 },
    alter: forEachInstance(
      'control-plane',
      { role: 'control-plane', state: 'InService' },
      (context, instance, world) => {
        const isCutOff = cluster(world)?.etcd.members.some((each) => each.name === instance.id && each.isCutOff);
        return isCutOff && context.autoScaling.terminate(instance, { shrink: false });
      },
    ),
    async scenario(simulation) {
      // Until then, its own join counts as a time in which it was unhealthy.
      await simulation.runFor(3 * MINUTE);
      simulation.clock.after(90 * SECOND, partitionMember(simulation, firstInService(simulation, CONTROL_PLANE)));
    },
  },
  {
    flaw: 'reboots every control-plane node',
    violation: 'was rebooted, though it is healthy',
    alter: forEachInstance('control-plane', { role: 'control-plane', state: 'InService' }, ({ power }, { id }) =>
      power.reboot(id),
    ),
  },
  {
    flaw: 'adds a second voter to a cluster that has no snapshot',
    violation: 'became the second member without a snapshot',
    alter: {
      ...withSnapshot('control-plane', (world) => ({
        ...world,
        backups: { newest: { takenAt: Number.POSITIVE_INFINITY } },
      })),
      clients: (clients) => ({ ...clients, archive: undefined }),
    },
    scenario(simulation) {
      simulation.bucket.stored.clear();
      terminateControlPlane(simulation);
    },
  },
  {
    flaw: 'removes the member of a control-plane node that is in service',
    violation: 'was removed, though it stays',
    shape: { controlPlanes: 3 },
    alter: removingMember(() => true),
  },
  {
    flaw: 'goes back to a size that was once asked for',
    violation: 'was terminated, though it is healthy and needed',
    alter: withSnapshot('control-plane', (world) =>
      world.replaceRequests.length > 0 ? { ...world, spec: { ...world.spec, controlPlaneSize: 1 } } : world,
    ),
    async scenario(simulation) {
      simulation.resizeControlPlane(3);
      await simulation.settle();
      await simulation.runFor(3 * MINUTE);
      replace(simulation, firstInService(simulation, CONTROL_PLANE));
    },
  },
  {
    flaw: 'terminates a control-plane node on request before it has a successor',
    violation: 'was terminated, though it is healthy and needed',
    alter: forEachInstance(
      'control-plane',
      { role: 'control-plane', state: 'InService' },
      ({ autoScaling }, instance) => autoScaling.terminate(instance, { shrink: false }),
    ),
    scenario: (simulation) => replace(simulation, firstInService(simulation, CONTROL_PLANE)),
  },
  {
    flaw: 'gives up the disk of a survivor',
    violation: 'was let go before the restore had ended',
    shape: { controlPlanes: 3 },
    alter: lettingGoAtOnce,
    scenario: killControlPlanes(2),
  },
  {
    flaw: 'lets a control-plane node go without removing its member',
    violation: 'was let go while it is a voter',
    alter: lettingGoAtOnce,
    scenario: terminateControlPlane,
  },
];
