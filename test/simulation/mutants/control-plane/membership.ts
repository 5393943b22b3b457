import type { Member } from '../../../../shared/clients/etcd.ts';
import { combine } from '../../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { partitionMember } from '../../control-plane-faults.ts';
import { taking } from '../../scenarios/support/cluster.ts';
import type { Simulation } from '../../simulation.ts';
import { cluster } from '../../world/actual-state.ts';
import { beforeEachPass, forEachInstance, inLane, type Mutant } from '../mutant.ts';
import { terminateControlPlane } from '../scenarios.ts';

type Listed = Pick<Member, 'isLearner'>;

/** Removes the newest member that it is told to, through the oldest. */
export function removingMember(isChosen: (member: Listed, all: readonly Listed[]) => boolean) {
  return beforeEachPass('control-plane', ({ etcd }, world) => {
    const members = cluster(world)?.etcd.members ?? [];
    const chosen = members.findLast((member) => isChosen(member, members));
    return chosen && etcd.removeMember(members[0]?.address ?? '', chosen.id);
  });
}

function joinSlowly(simulation: Simulation): void {
  simulation.hosts.profileOf = () => taking(20 * SECOND, 'start-etcd');
  terminateControlPlane(simulation);
}

export const MUTANTS: Mutant[] = [
  {
    flaw: 'plans each join as if it were the only one',
    violation: 'joined the control plane at once',
    shape: { controlPlanes: 3 },
    alter: inLane('control-plane', (lane) => ({
      plan(world) {
        const { joins = [] } = world as { joins?: unknown[] };
        if (joins.length < 2) return lane.plan(world);
        const plan = combine(joins.map((join) => lane.plan({ ...(world as object), joins: [join] })));
        return { ...plan, actions: plan.actions.filter(({ kind }) => kind !== 'delete-token') };
      },
    })),
    scenario(simulation) {
      // Only the later join has a certificate key that still works, so that one must be the quicker.
      const profiles = { 3: taking(MINUTE, 'preflight'), 4: taking(20 * SECOND, 'prepare') };
      simulation.hosts.profileOf = ({ index }) => profiles[index];
      simulation.resizeControlPlane(5);
    },
  },
  {
    flaw: "mistakes a joining node's learner for an unknown member",
    violation: 'was removed while its join ran',
    alter: removingMember(({ isLearner }) => isLearner),
    scenario: joinSlowly,
  },
  {
    flaw: 'removes a voter while another joins',
    violation: 'was removed during a join',
    alter: removingMember(({ isLearner }, all) => !isLearner && all.some((each) => each.isLearner)),
    scenario: joinSlowly,
  },
  {
    flaw: 'removes a healthy member beside one that is cut off',
    violation: 'costs the quorum',
    shape: { controlPlanes: 3 },
    alter: removingMember(() => true),
    scenario: (simulation) =>
      simulation.clock.after(MINUTE, partitionMember(simulation, simulation.cluster.etcd.members[1]?.name ?? '')),
  },
  {
    flaw: 'removes a member whose API server is a target',
    violation: 'was removed while the load balancer still used it',
    shape: { controlPlanes: 3 },
    alter: removingMember(() => true),
  },
  {
    flaw: 'defragments every member in one pass',
    violation: 'two etcd members were defragmented at once',
    shape: { controlPlanes: 3 },
    alter: beforeEachPass('control-plane', ({ etcd }, world) =>
      Promise.all(cluster(world)?.etcd.members.map(({ address }) => etcd.defragment(address)) ?? []),
    ),
  },
  {
    flaw: 'terminates the second voter without removing its member',
    violation: 'etcd lost its quorum',
    alter: forEachInstance('control-plane', { role: 'control-plane', state: 'Pending:Wait' }, (_, { id }, world) => {
      if (cluster(world)?.etcd.voters.length === 2) world.cloud.ec2.terminate(id);
    }),
    scenario: terminateControlPlane,
  },
];
