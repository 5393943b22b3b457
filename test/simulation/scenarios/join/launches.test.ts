/** Instances that wait at their launch hook and are no longer wanted, under each answer that AWS may give. */
import { describe, expect, it } from 'vitest';
import type { FaultInput } from '../../../../lab/cloud/faults.ts';
import { HOUR, MINUTE } from '../../../../shared/core/clock.ts';
import { BROKEN } from '../../chaos/operations/rollouts.ts';
import { deployWorkers } from '../../deploys.ts';
import { inService, instances, recovery } from '../../world/actual-state.ts';
import { aCluster, anAccount, CONTROL_PLANE, givenLaunch, launched, taking, WORKERS } from '../support/cluster.ts';

const ANSWERS: [string, FaultInput[]][] = [
  ['keeps a launching instance', []],
  ['keeps it, and fires no hook once it is abandoned', [{ kind: 'no-hook-after-abandon' }]],
  ['cancels a launch', [{ kind: 'cancel-launches' }]],
];

describe.each(ANSWERS)('where Auto Scaling %s', (_, faults) => {
  async function aClusterThere(shape: Parameters<typeof aCluster>[0] = {}) {
    const simulation = await aCluster(shape);
    for (const fault of faults) simulation.cloud.faults.add(fault);
    return simulation;
  }

  async function aSecondVoterAtItsHook() {
    const simulation = await aClusterThere();
    simulation.mayLoseQuorum = true;
    const old = launched(simulation, CONTROL_PLANE);
    givenLaunch(simulation, CONTROL_PLANE, 1, taking(MINUTE, 'start-api'));
    simulation.terminate(old.id);
    await simulation.until('its successor votes', () => simulation.cluster.etcd.voters.length === 2);
    return { simulation, old, joiner: launched(simulation, CONTROL_PLANE, 1) };
  }

  it('a recovery goes on when its only survivor is still joining, whose disk is kept meanwhile', async () => {
    const { simulation, old, joiner } = await aSecondVoterAtItsHook();
    simulation.kill(old.id);

    await simulation.until('it is restored', () => recovery(simulation)?.restored, 6 * MINUTE);
    expect(joiner.isDestroyed).toBe(false);
    await simulation.settle(5 * MINUTE);
    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(3);
  });

  it('a recovery gives up a joining survivor that does not come back', async () => {
    const { simulation, old, joiner } = await aSecondVoterAtItsHook();
    simulation.cloud.ec2.hang(joiner.id, { survivesReboot: true });
    simulation.kill(old.id);

    await simulation.settle();
    expect(recovery(simulation)?.epoch).toBe(1);
  });

  it('a control-plane node that dies at its launch hook is replaced before its join deadline', async () => {
    const simulation = await aClusterThere({ controlPlanes: 3 });
    givenLaunch(simulation, CONTROL_PLANE, 3, taking(HOUR, 'prepare'));
    simulation.kill(launched(simulation, CONTROL_PLANE).id);
    await simulation.until('a successor waits', () => instances(simulation).some(isAtLaunchHook));
    simulation.kill(launched(simulation, CONTROL_PLANE, 3).id);

    await simulation.settle(4 * MINUTE);
    expect(simulation.hosts.of(CONTROL_PLANE)).toHaveLength(5);
  });

  it('a control-plane node that was launched by hand is terminated, and counts as no failure', async () => {
    const simulation = await aClusterThere();
    simulation.scale(3, CONTROL_PLANE);

    await simulation.settle(3 * MINUTE);
    expect(inService(simulation, CONTROL_PLANE)).toEqual([launched(simulation, CONTROL_PLANE).id]);
    expect(simulation.storage.records('failure')).toEqual([]);
  });

  it('workers that have nothing to join yet follow a lower capacity', async () => {
    const simulation = anAccount();
    for (const fault of faults) simulation.cloud.faults.add(fault);
    givenLaunch(simulation, CONTROL_PLANE, 0, taking(8 * MINUTE, 'prepare'));
    simulation.create(3);
    await simulation.until('all wait', () => instances(simulation, WORKERS).filter(isAtLaunchHook).length === 3);
    simulation.scale(1);

    await simulation.until('one is left', () => instances(simulation, WORKERS).length === 1, 3 * MINUTE);
    await simulation.settle();
    expect(simulation.hosts.of(WORKERS)).toHaveLength(3);
  });

  it('a halted rollout is rolled back', async () => {
    const simulation = await aClusterThere({ workers: 2 });
    const ids = inService(simulation, WORKERS);
    deployWorkers(simulation, BROKEN);
    await simulation.until('a canary is launched', () => simulation.hosts.of(WORKERS).length > 2);

    await simulation.until('the group is as it was', () =>
      instances(simulation, WORKERS).every(({ state }) => state === 'InService'),
    );
    expect([inService(simulation, WORKERS), simulation.cloud.autoScaling.group(WORKERS)?.desired]).toEqual([ids, 2]);
  });
});

describe('a warm pool that is attached by hand', () => {
  it.each([WORKERS, CONTROL_PLANE])('to %s fills once, and an instance that leaves it joins', async (group) => {
    const simulation = await aCluster({ workers: 1, settings: { timers: { hookTimeout: '1m' } } });
    simulation.cloud.autoScaling.attachWarmPool(group, 1);
    await simulation.runFor(5 * MINUTE);
    expect(simulation.hosts.of(group).map(({ isOn }) => isOn)).toEqual([true, false]);

    simulation.terminate(launched(simulation, group).id);
    await simulation.settle();
    expect(inService(simulation, group)).toEqual([launched(simulation, group, 1).id]);
  });
});

function isAtLaunchHook({ state }: { state: string }): boolean {
  return state === 'Pending:Wait';
}
