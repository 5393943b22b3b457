import { MINUTE } from '../../../../shared/core/clock.ts';
import { NOBODY } from '../../kubernetes/signing-requests.ts';
import { givenLaunch, launched, WORKERS } from '../../scenarios/support/cluster.ts';
import { askToServe } from '../../world/serving-certificates.ts';
import { alsoDoing, apiOf, doingToEach, type Mutant, withKubernetes } from '../mutant.ts';
import { withoutDoubtRule } from '../removed-safeguards.ts';
import { addWorker } from '../scenarios.ts';

const approvingAll = withKubernetes((real) => ({ decide: (request) => real.decide(request, 'Approved', '') }));

export const MUTANTS: Mutant[] = [
  {
    flaw: 'labels every Node',
    violation: 'the foreign Node metal was touched',
    alter: alsoDoing('reconcile', async (context) => {
      for (const node of await apiOf(context).nodes()) await apiOf(context).patchNode(node, { labels: { a: 'b' } });
    }),
    story: (simulation) => simulation.plantForeignNode('metal'),
  },
  {
    flaw: 'takes an instance that one answer leaves out for terminated',
    violation: 'was deleted while its kubelet ran',
    shape: { workers: 1 },
    alter: {
      clients: (clients, connection) =>
        (connection.process.lane === 'leave' && withoutDoubtRule.clients?.(clients, connection)) || clients,
    },
    async story(simulation) {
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
    story: (simulation) => askToServe(simulation, { id: launched(simulation, WORKERS).id, address: '10.0.0.1' }),
  },
  {
    flaw: 'approves any request that was made with a token',
    violation: "got another node's certificate",
    alter: approvingAll,
    story(simulation) {
      givenLaunch(simulation, WORKERS, 0, { posesAs: NOBODY });
      addWorker(simulation);
    },
  },
  {
    flaw: 'sweeps tokens that are in use',
    violation: 'was deleted before it was used',
    alter: alsoDoing('join', async (context) => {
      const tokens = await apiOf(context).secretsLabelled('kube-system', 'muster/token-for');
      for (const token of tokens) await apiOf(context).deleteSecret(token);
    }),
    story: addWorker,
  },
  {
    flaw: 'terminates every worker',
    violation: 'was terminated, though it is sound and needed',
    shape: { workers: 1 },
    alter: doingToEach('reconcile', { role: 'worker', state: 'InService' }, ({ autoScaling }, instance) =>
      autoScaling.terminate(instance, { shrink: false }),
    ),
  },
];
