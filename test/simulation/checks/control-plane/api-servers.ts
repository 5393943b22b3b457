/** An API server does not outlive its etcd member, unless its machine was given time to stop it and did not. */
import type { Write } from '../../../../shared/clients/aws/table.ts';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { cluster } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';
import { MAX_STALENESS } from '../tolerances.ts';

/** The limit that the manual gives. */
const TIME_TO_STOP = 2 * MINUTE;

export function checkApiServers(world: World, wasUnwell: (id: string) => boolean): void {
  const wasGivenItsChance = watchShutdowns(world);
  let missedAt = Number.NEGATIVE_INFINITY;
  world.wire.onFault(({ service }) => {
    if (service === 'etcd') missedAt = world.clock.now();
  });
  world.wire.onWrite(({ name, args }) => {
    if (name !== 'etcd.removeMember') return;
    const { etcd, apiServers, store } = cluster(world) ?? {};
    const member = etcd?.voters.find(({ id }) => id === args[1]);
    if (!member || !apiServers?.has(member.address) || wasUnwell(member.name)) return;
    const passesForDead = !store?.nodes.get(member.name)?.isReady && world.clock.now() - missedAt < MAX_STALENESS;
    if (passesForDead || wasGivenItsChance(member.name)) return;
    world.violate(`the member of ${member.name} was removed while its API server ran`);
  });
}

/** A shutdown's time counts from the start of the pass that began it. */
function watchShutdowns({ wire, clock, cloud }: World): (id: string) => boolean {
  const beganAt = new Map<string, number>();
  let passBeganAt = 0;
  wire.onWrite(({ name, args, process }) => {
    if (name !== 'table.write' || process.lane !== 'control-plane') return;
    for (const write of args[0] as Write[]) {
      const { about, instanceId } = 'put' in write ? JSON.parse(write.put.body) : { about: '', instanceId: '' };
      if (about === 'shutdown' && !beganAt.has(instanceId)) beganAt.set(instanceId, passBeganAt);
    }
  });
  wire.intercept(({ name, process }) => {
    if (process.lane === 'control-plane' && name === 'autoscaling.DescribeAutoScalingGroups') passBeganAt = clock.now();
    return undefined;
  });
  const hasFailed = (id: string): boolean =>
    cloud.runCommand
      .history()
      .filter(({ documentName }) => documentName.includes('shutdown'))
      .some(({ invocations }) =>
        invocations.some((each) => each.instanceId === id && /Failed|TimedOut/.test(each.detail)),
      );
  return (id) => clock.now() - (beganAt.get(id) ?? clock.now()) >= TIME_TO_STOP || hasFailed(id);
}
