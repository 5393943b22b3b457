import { describe, expect, it } from 'vitest';
import { SCALE_DOWN_DISABLED } from '../../../../functions/reconcile/nodes/scale-down-protection.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { HOLD_ANNOTATION } from '../../../../shared/core/names.ts';
import { deployWorkers } from '../../deploys.ts';
import { pause, resume, roll } from '../../operator.ts';
import { annotate } from '../../user-edits.ts';
import { inService, stateOf } from '../../world/actual-state.ts';
import { nodeOf, recordCalls, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, DB, isStandby, launches, sizes, survivors, waitsText } from '../support/replacement.ts';

describe('a rollout', () => {
  it('replaces nodes as they reach maxNodeAge', async () => {
    const { simulation, ids } = await aBusyCluster({ group: { maxNodeAge: '30m' } });
    await simulation.runFor(nodeOf(simulation, ids[0]).createdAt + 29 * MINUTE - simulation.clock.now());
    expect(launches(simulation)).toBe(2);

    await simulation.runFor(2 * MINUTE);
    await simulation.settle();
    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('begins on request, waits for a pause, and skips a node that is held', async () => {
    const { simulation, ids } = await aBusyCluster();
    const release = annotate(simulation, ids[0], HOLD_ANNOTATION);
    pause(simulation, WORKERS);
    roll(simulation, WORKERS);
    await simulation.runFor(MINUTE);
    expect(waitsText(simulation)).toMatch(/^general paused: its rollout waits/);

    resume(simulation, WORKERS);
    await simulation.runFor(5 * MINUTE);
    expect(survivors(simulation, ids)).toEqual([ids[0]]);
    release();
    await simulation.settle();
    expect(launches(simulation)).toBe(4);
  });

  it('launches one canary first whatever the limits, and then uses them', async () => {
    const { simulation } = await aBusyCluster({ workers: 3, group: { maxSurge: 0, maxUnavailable: 2 } });
    const surges = recordCalls(simulation, 'autoscaling.EnterStandby');
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.settle();

    expect([surges.length, launches(simulation)]).toEqual([1, 6]);
  });

  it('does not keep a node with a Spot warning from entering Standby beside the canary', async () => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, group: { maxSurge: 0, maxUnavailable: 1 } });
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.until('the canary is launching', () => isStandby(simulation));
    const warned = ids.find((id) => stateOf(simulation, id) === 'InService');
    simulation.cloud.ec2.interrupt(warned);
    await simulation.until('it is on Standby', () => stateOf(simulation, warned) === 'Standby', 10 * SECOND);
    await simulation.settle();

    expect([survivors(simulation, ids), sizes(simulation).desired]).toEqual([[], 3]);
  });

  it.each([
    [5, 'the canary is launching', (simulation) => isStandby(simulation)],
    [1, 'the canary is launching', (simulation) => isStandby(simulation)],
    [4, 'a node is being drained', (simulation) => simulation.cluster.store.nodes.list().some((n) => n.isCordoned)],
    [0, 'the second is launching', (simulation) => launches(simulation) === 5],
  ])('ends at %i current nodes when that size is set while %s', async (size, when, isTime) => {
    const { simulation, ids } = await aBusyCluster({ workers: 3, group: { maxSize: 5, forceReplacement: true } });
    deployWorkers(simulation, { diskSize: 80 });
    await simulation.until(when, () => isTime(simulation));
    simulation.scale(size);
    await simulation.settle();

    expect(inService(simulation, WORKERS)).toHaveLength(size);
    expect(survivors(simulation, ids)).toEqual([]);
  });

  it('protects a node and its successor from scale-down until the pods have moved, and no other node', async () => {
    const { simulation, ids } = await aBusyCluster({ workload: DB });
    const protectedNodes = () =>
      simulation.cluster.store.nodes.list().filter((n) => n.annotations[SCALE_DOWN_DISABLED]);
    annotate(simulation, ids[1], HOLD_ANNOTATION);
    roll(simulation, WORKERS);
    await simulation.runFor(2 * MINUTE);
    expect(protectedNodes().map(({ name }) => name)).toEqual([ids[0], simulation.hosts.of(WORKERS)[2].id]);

    simulation.terminate(ids[0]);
    await simulation.until('both are released', () => protectedNodes().length === 0, 5 * MINUTE);
  });
});
