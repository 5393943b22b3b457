/** Kubernetes refuses one verb on one resource for a long time. The checks require a wait to show its error meanwhile. */
import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { forbidRequest } from '../../chaos/operations/forbidden-requests.ts';
import { FORBIDDEN } from '../../kubernetes/forbidden.ts';
import { outcome, waits } from '../../world/actual-state.ts';
import { aCluster, launched, scriptsRun, WORKERS } from '../support/cluster.ts';
import { aWorkerWith } from '../support/drain.ts';

async function aLaunchWithout(request: string) {
  const simulation = await aCluster({ settings: { timers: { joinDeadline: '2m' } } });
  forbidRequest(simulation, request);
  simulation.scale(1);
  await simulation.runFor(3 * MINUTE);
  return { simulation, worker: launched(simulation, WORKERS) };
}

describe('a launching worker', () => {
  it('is kept, and not sent kubeadm, while tokens cannot be listed', async () => {
    const { simulation, worker } = await aLaunchWithout('secretsLabelled');
    expect(scriptsRun(worker)).toEqual(['prepare']);
    expect(simulation.hosts.of(WORKERS)).toHaveLength(1);
  });

  it.each(['signingRequests', 'decide'])('is given up with the error of %s as its reason', async (request) => {
    const { simulation, worker } = await aLaunchWithout(request);
    expect(outcome(simulation, 'join', worker.id)?.reason).toContain(FORBIDDEN);
  });
});

it('a wait shows the error while what joins need cannot be compared with the cluster', async () => {
  const simulation = await aCluster();
  forbidRequest(simulation, 'read');
  await simulation.runFor(2 * MINUTE);
  expect(waits(simulation)).toMatchObject([
    { subject: 'join configuration', detail: expect.stringContaining(FORBIDDEN) },
  ]);
});

it('a drain goes on while budgets cannot be listed, and a wait shows the error', async () => {
  const { simulation, terminate, left } = await aWorkerWith([{ name: 'web', replicas: 1 }], { stopsIn: 20 * SECOND });
  forbidRequest(simulation, 'budgets');
  terminate();
  await simulation.runFor(10 * SECOND);
  expect(waits(simulation, 'leave')).toContainEqual(
    expect.objectContaining({ subject: 'drains', detail: expect.stringContaining(FORBIDDEN) }),
  );
  await simulation.runFor(MINUTE);
  expect(left()).toEqual([]);
});

it.each(['readSecret', 'secretsLabelled'])(
  'the addons lane shows a refusal of %s while it is idle',
  async (request) => {
    const simulation = await aCluster();
    forbidRequest(simulation, request);
    await simulation.runFor(2 * MINUTE);
    expect(waits(simulation, 'addons')).toMatchObject([{ detail: expect.stringContaining(FORBIDDEN) }]);
  },
);
