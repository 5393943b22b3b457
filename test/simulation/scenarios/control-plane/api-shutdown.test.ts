import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import type { Simulation } from '../../simulation.ts';
import { inService } from '../../world/actual-state.ts';
import {
  aCluster,
  anHaCluster,
  CONTROL_PLANE,
  failing,
  givenLaunch,
  launched,
  memberNames,
  nodeOf,
} from '../support/cluster.ts';

describe('the API server of a control-plane node that leaves', () => {
  async function untilRemoved(simulation: Simulation, id: string, limit?: number) {
    const { apiServers } = simulation.cluster;
    await simulation.until('its member is removed', () => !memberNames(simulation).includes(id), limit);
    return { isServing: apiServers.has(simulation.hosts.all.get(id)?.address ?? '') };
  }

  it('stops before its member is removed', async () => {
    const { simulation, a } = await anHaCluster();
    simulation.terminate(a);
    expect(await untilRemoved(simulation, a)).toEqual({ isServing: false });
    await simulation.settle();
  });

  it('stops first too when its join fails after it has begun to serve', async () => {
    const simulation = await aCluster();
    givenLaunch(simulation, CONTROL_PLANE, 1, failing('finish'));
    simulation.resizeControlPlane(3);
    await simulation.until('a second serves', () => simulation.cluster.apiServers.size === 2);
    simulation.hosts.profileOf = () => undefined;
    const { id } = launched(simulation, CONTROL_PLANE, 1);
    await simulation.until('it votes', () => simulation.cluster.etcd.voters.some(({ name }) => name === id));
    expect(await untilRemoved(simulation, id)).toEqual({ isServing: false });
    await simulation.settle();
  });

  it.each([
    ['cannot be sent', 'ssm.SendCommand'],
    ['is never heard of', 'ssm.ListCommandInvocations'],
  ])('holds the termination up for two minutes at most when its command %s', async (_, call) => {
    const { simulation, a } = await anHaCluster();
    simulation.terminate(a);
    await simulation.until('its successor is in service', () => inService(simulation, CONTROL_PLANE).length === 3);
    await simulation.until('it is drained', () => nodeOf(simulation, a)?.isCordoned);
    simulation.wire.intercept(({ name }) => (name === call ? 'refused' : undefined));
    await simulation.runFor(MINUTE);
    expect(memberNames(simulation)).toContain(a);
    await untilRemoved(simulation, a, MINUTE + 15 * SECOND);
    await simulation.settle();
  });

  it('is never that of the last voter, though the other seems unhealthy and leaves too', async () => {
    const simulation = await aCluster();
    const old = launched(simulation, CONTROL_PLANE);
    simulation.terminate(old.id);
    await simulation.until('it stops', () => !simulation.cluster.apiServers.has(old.address));
    const successor = launched(simulation, CONTROL_PLANE, 1);
    const endFault = simulation.wire.intercept(({ name, args }) =>
      name === 'etcd.status' && args[0] === successor.address ? 'refused' : undefined,
    );
    simulation.terminate(successor.id);
    await simulation.runFor(5 * MINUTE);
    expect(simulation.cluster.apiServers).toContain(successor.address);
    endFault();
    await simulation.settle();
  });
});
