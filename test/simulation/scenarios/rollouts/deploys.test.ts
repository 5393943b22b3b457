import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../../shared/core/clock.ts';
import { deploy, deployWorkers } from '../../deploys.ts';
import { roll } from '../../operator.ts';
import { inService } from '../../world/actual-state.ts';
import { aCluster, anAccount, CONTROL_PLANE, recordCalls, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, DB, launches, survivors, waitsText } from '../support/replacement.ts';

describe('a creation', () => {
  it('ends though a roll is asked for while it lasts', async () => {
    const simulation = anAccount().create(1);
    await simulation.until('a worker serves', () => inService(simulation, WORKERS).length > 0);
    roll(simulation, WORKERS);

    await simulation.settle();

    expect(inService(simulation, WORKERS)).toEqual([simulation.hosts.of(WORKERS)[1].id]);
  });
});

describe('a deploy', () => {
  it.each([
    ['machine settings', { diskSize: 80 }],
    ['node settings', { commands: { beforeJoin: ['true'] } }],
  ])('of other %s replaces each worker of the group once, and nothing else', async (_, change) => {
    const { simulation, ids } = await aBusyCluster();
    deployWorkers(simulation, change);
    await simulation.settle();

    expect(survivors(simulation, ids)).toEqual([]);
    expect([launches(simulation), simulation.hosts.of(CONTROL_PLANE).length]).toEqual([4, 1]);
  });

  it('replaces nothing when only labels and limits change, or a later Muster writes another launch template', async () => {
    const { simulation, ids } = await aBusyCluster();
    const [, group] = simulation.spec.groups;
    simulation.account.putGroup({ ...group, machineHash: 'only to make a version' });
    deployWorkers(simulation, { maxSize: 9, labels: { team: 'web' } });
    await simulation.runFor(3 * MINUTE);

    expect(simulation.cloud.autoScaling.group(WORKERS).template.Version).toBe('3');
    expect(inService(simulation, WORKERS)).toEqual(ids);
    expect(waitsText(simulation)).toBe('');
  });

  it('replaces a node that was launched between the new spec and the new launch template', async () => {
    const simulation = await aCluster();
    deployWorkers(simulation, { diskSize: 80 });
    simulation.scale(1);
    await simulation.settle();

    expect(inService(simulation, WORKERS)).toEqual([simulation.hosts.of(WORKERS)[1].id]);
  });

  it.each([
    ['removes', {}],
    ['renames', { renamed: { minSize: 2 } }],
  ])('that %s a group drains it within budgets, and deletes its stable revision', async (_, nodeGroups) => {
    const { simulation, ids } = await aBusyCluster({ workload: DB, group: { drainTimeout: '5m' } });
    const deletions = recordCalls(simulation, 'kubernetes.deletePod');
    const stableGroups = () => simulation.storage.records('stable#worker').map(({ group }) => group);
    await simulation.until('it has a stable revision', () => stableGroups().includes(WORKERS));
    deploy(simulation, { nodeGroups });
    await simulation.runFor(4 * MINUTE);
    expect([survivors(simulation, ids), deletions]).toEqual([ids, []]);

    await simulation.settle();
    expect(simulation.cloud.autoScaling.group(WORKERS)).toBeUndefined();
    await simulation.runFor(2 * MINUTE);
    expect(stableGroups()).toEqual(Object.keys(nodeGroups));
  });
});
