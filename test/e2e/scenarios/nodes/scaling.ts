import { afterAll, beforeAll, expect, it } from 'vitest';
import { eventually } from '../../support/lab.ts';
import { isReady } from '../../support/readiness.ts';
import { addWorkers, bootstrapTokens, nodeNames, terminate } from '../../support/workers.ts';
import { REPLICAS, WORKLOAD, watchWorkload } from '../../support/workloads/web.ts';

export function scaling(lab) {
  beforeAll(() => lab.run('kubectl', 'apply', ...WORKLOAD));
  afterAll(() => lab.run('kubectl', 'delete', ...WORKLOAD));

  it('adds a worker, and drains one within its budget, with every event delivered twice', async () => {
    await lab.ask('addFault', { kind: 'repeat-events' });
    const seen = await watchWorkload(lab);

    const [added] = await addWorkers(lab);
    await lab.settled();
    const node = await lab.get('node', added);
    const readySince = node.status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime;
    const { state, timeline } = await lab.explain(added);
    expect(isReady(node)).toBe(true);
    expect(state).toBe('joined');
    expect(Date.parse(readySince)).toBeLessThanOrEqual(Date.parse(timeline.at(-1).at));
    expect(await bootstrapTokens(lab)).toEqual([]);

    const victim = seen.busiestNode();
    await terminate(lab, victim.id);
    await lab.settled();
    await eventually(() => expect(seen.serving.size).toBe(REPLICAS));
    seen.stop();
    expect(victim.pods.length).toBeGreaterThan(1);
    expect([...seen.evicted].sort()).toEqual(victim.pods.sort());
    expect(seen.least).toBe(REPLICAS - 1);
    expect(await nodeNames(lab)).not.toContain(victim.id);
    expect((await lab.explain(victim.id)).state).toBe('left');

    const hooks = (await lab.ask('events')).filter(({ type }) => type.endsWith('Lifecycle Action')).slice(-2);
    const runs = (await lab.ask('commands')).filter(({ invocations }) =>
      invocations.some(({ instanceId }) => instanceId === added),
    );
    expect(hooks.map(({ detail, deliveries, rules }) => [detail.EC2InstanceId, deliveries / rules.length])).toEqual([
      [added, 2],
      [victim.id, 2],
    ]);
    expect(runs.map(({ script }) => script)).toEqual(['prepare', 'join']);
  });
}
