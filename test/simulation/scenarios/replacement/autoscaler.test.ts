import { describe, expect, it } from 'vitest';
import { AUTOSCALER_ENABLED } from '../../../../functions/reconcile/nodes/autoscaler-count.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { pause, replace, roll } from '../../operator.ts';
import { inService, stateOf } from '../../world/actual-state.ts';
import { startAutoscaler } from '../../world/autoscaler.ts';
import { anAccount, failing, nodeOf, taking, WORKERS } from '../support/cluster.ts';
import { aBusyCluster, DB, launches, podsOn, untilGone } from '../support/replacement.ts';

/** Its pods take long enough to stop for the autoscaler to look at a node that is being drained. */
async function anAutoscaledCluster() {
  const simulation = anAccount({ settings: { nodeGroups: { [WORKERS]: { minSize: 0, maxSize: 9 } } } });
  simulation.hosts.profileOf = () => taking(25 * SECOND, 'stop-pod');
  await simulation.create(3).settle();
  simulation.cluster.controllers.deploy({ name: 'web', replicas: 6 });
  await simulation.runFor(5 * SECOND);
  return { simulation, ids: inService(simulation, WORKERS), autoscaler: startAutoscaler(simulation, WORKERS, 3) };
}

describe('a group that cluster-autoscaler manages', () => {
  it('gets one node, and not two, for a Spot warning', async () => {
    const { simulation, ids } = await anAutoscaledCluster();
    simulation.cloud.ec2.interrupt(ids[0]);
    await untilGone(simulation, ids[0]);

    expect([inService(simulation, WORKERS).length, launches(simulation)]).toEqual([3, 4]);
  });

  it('ends a rollout at the size that its pods need, when their number rises during a drain', async () => {
    const { simulation, ids, autoscaler } = await anAutoscaledCluster();
    roll(simulation, WORKERS);
    await simulation.until('a node is cordoned', () => ids.some((id) => nodeOf(simulation, id).isCordoned));
    autoscaler.load = 5;
    await untilGone(simulation, ...ids);

    expect([inService(simulation, WORKERS).length, launches(simulation)]).toEqual([5, 8]);
  });

  it('loses no healthy node while every join fails', async () => {
    const { simulation, ids, autoscaler } = await anAutoscaledCluster();
    simulation.hosts.profileOf = () => failing('prepare');
    replace(simulation, ids[0]);
    autoscaler.load = 4;
    await simulation.runFor(5 * MINUTE);

    expect(launches(simulation)).toBeGreaterThan(6);
    expect(ids.map((id) => [nodeOf(simulation, id).isCordoned, podsOn(simulation, id)])).toEqual(
      Array(3).fill([false, 2]),
    );
  });

  it('lets the autoscaler try another group when a dead node can get no successor', async () => {
    const { simulation, ids, autoscaler } = await anAutoscaledCluster();
    simulation.cloud.faults.add({ kind: 'no-capacity' });
    simulation.hosts.all.get(ids[0]).machine.stopKubelet();
    await simulation.until('the node is not Ready', () => !nodeOf(simulation, ids[0]).isReady);
    // Kubernetes moves its pods only after five minutes, which is also when its repair begins.
    autoscaler.load = 2;
    await simulation.until('the repair begins', () => stateOf(simulation, ids[0]) === 'Standby');
    autoscaler.load = 3;
    await simulation.runFor(45 * SECOND);
    expect(simulation.cloud.autoScaling.group(WORKERS).desired).toBe(3);

    await simulation.until('it backs off', () => autoscaler.hasBackedOff, 3 * MINUTE);
  });

  it.each([
    ['Muster set it', undefined],
    ['somebody else set it', 'false'],
  ])('has a node counted as before once its drain is cancelled, where %s', async (_, value) => {
    const { simulation, ids } = await aBusyCluster({ workload: DB });
    const node = () => nodeOf(simulation, ids[0]);
    const annotations = { ...node().annotations, ...(value && { [AUTOSCALER_ENABLED]: value }) };
    simulation.cluster.store.nodes.put({ ...node(), annotations });
    replace(simulation, ids[0]);
    await simulation.until('it is drained', () => node().isCordoned && node().annotations[AUTOSCALER_ENABLED]);
    pause(simulation, WORKERS);
    await simulation.runFor(MINUTE);

    expect([node().isCordoned, node().annotations[AUTOSCALER_ENABLED]]).toEqual([false, value]);
  });
});
