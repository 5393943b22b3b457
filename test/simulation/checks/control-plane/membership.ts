/** One membership change at a time, and never one that costs the quorum. */
import { isRunning } from '../../../../lab/light/etcd-membership.ts';
import { cluster, isTearingDown, targets } from '../../world/actual-state.ts';
import type { Host } from '../../world/hosts.ts';
import type { World } from '../../world/world.ts';

export function checkMembership(world: World): () => void {
  const isJoining = ({ isOn, machine }: Host): boolean =>
    isOn && machine.runs.some(({ script, result }) => script === 'join' && !result);
  const joiners = (): Host[] => world.hosts.of('control-plane').filter(isJoining);

  world.hosts.listeners.push((host, action) => {
    if (action !== 'add-learner') return;
    const other = joiners().find((joiner) => joiner !== host);
    if (other) world.violate(`${host.id} and ${other.id} joined the control plane at once`);
  });

  world.wire.onWrite(({ name, args }) => {
    const etcd = cluster(world)?.etcd;
    const member = name === 'etcd.removeMember' ? etcd?.members.find(({ id }) => id === args[1]) : undefined;
    if (!etcd || !member) return;
    const joiner = joiners().find(({ address }) => address === member.address);
    if (joiner) world.violate(`the member of ${joiner.id} was removed while its join ran`);
    // Removing a dead member can only help a join, which may be waiting for just that.
    if (!isRunning(member) || member.isCutOff) return;
    if (joiners().length > 0) world.violate(`the live member ${member.name} was removed during a join`);
    if (member.isLearner) return;
    const others = etcd.voters.filter((voter) => voter !== member);
    if (others.filter((voter) => isRunning(voter) && !voter.isCutOff).length <= others.length / 2)
      world.violate(`removing ${member.name} costs the quorum`);
    const isRouted = targets(world).some(({ address, state }) => address === member.address && state !== 'draining');
    if (isRouted) world.violate(`the member ${member.name} was removed while the load balancer still used it`);
  });

  return () => {
    const defragmenting = cluster(world)?.etcd.members.filter(({ isDefragmenting }) => isDefragmenting) ?? [];
    if (defragmenting.length > 1) world.violate('two etcd members were defragmented at once');
    if (world.mayLoseQuorum) return;
    if (cluster(world)?.etcd.hasQuorum === false && !isTearingDown(world)) world.violate('etcd lost its quorum');
  };
}
