import { MINUTE } from '../../../../shared/core/clock.ts';
import { UNKNOWN_INSTANCE } from '../../kubernetes/signing-requests.ts';
import { givenLaunch, launched, WORKERS } from '../../scenarios/support/cluster.ts';
import { requestServingCert } from '../../world/serving-certificates.ts';
import { apiOf, beforeEachPass, forEachInstance, type Mutant, withKubernetes } from '../mutant.ts';
import { missingMeansTerminated } from '../removed-safeguards.ts';
import { addWorker } from '../scenarios.ts';

const approvingAll = withKubernetes((real) => ({ decide: (request) => real.decide(request, 'Approved', '') }));

export const MUTANTS: Mutant[] = [
  {
    flaw: 'labels every Node',
    violation: 'the foreign Node metal was touched',
    alter: beforeEachPass('reconcile', async (context) => {
      for (const node of await apiOf(context).nodes()) await apiOf(context).patchNode(node, { labels: { a: 'b' } });
    }),
    scenario: (simulation) => simulation.addForeignNode('metal'),
  },
  {
    flaw: 'takes an instance that one answer leaves out for terminated',
    violation: 'was deleted while its kubelet ran',
    shape: { workers: 1 },
    alter: {
      clients: (clients, connection) =>
        (connection.process.lane === 'leave' && missingMeansTerminated.clients?.(clients, connection)) || clients,
    },
    async scenario(simulation) {
      simulation.cloud.faults.add({ kind: 'short-answers' });
      simulation.unlisted.add(launched(simulation, WORKERS).id);
      await simulation.runFor(2 * MINUTE);
      simulation.cloud.faults.clear('short-answers');
      simulation.unlisted.clear();
    },
  },
  {
    flaw: 'approves any serving certificate',
    violation: "got a certificate for another's names",
    shape: { workers: 1 },
    alter: approvingAll,
    scenario: (simulation) =>
      requestServingCert(simulation, { id: launched(simulation, WORKERS).id, address: '10.0.0.1' }),
  },
  {
    flaw: 'approves any request that was made with a token',
    violation: "got another node's certificate",
    alter: approvingAll,
    scenario(simulation) {
      givenLaunch(simulation, WORKERS, 0, { impersonates: UNKNOWN_INSTANCE });
      addWorker(simulation);
    },
  },
  {
    flaw: 'deletes tokens that are in use',
    violation: 'was deleted before it was used',
    alter: beforeEachPass('join', async (context) => {
      const tokens = await apiOf(context).secretsLabelled('kube-system', 'muster/token-for');
      for (const token of tokens) await apiOf(context).deleteSecret(token);
    }),
    scenario: addWorker,
  },
  {
    flaw: 'terminates every worker',
    violation: 'was terminated, though it is healthy and needed',
    shape: { workers: 1 },
    alter: forEachInstance('reconcile', { role: 'worker', state: 'InService' }, ({ autoScaling }, instance) =>
      autoScaling.terminate(instance, { shrink: false }),
    ),
  },
];
