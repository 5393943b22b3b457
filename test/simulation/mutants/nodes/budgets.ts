import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import type { Workload } from '../../kubernetes/controllers.ts';
import { pause, replace, resume } from '../../operator.ts';
import { firstInService, launched, WORKERS } from '../../scenarios/support/cluster.ts';
import { deployGroup } from '../../user-edits.ts';
import { apiOf, beforeEachPass, type Mutant, withKubernetes, withSnapshot, withWorkerSettings } from '../mutant.ts';
import { drainWorkerWith } from '../scenarios.ts';

const shape = { workers: 1, settings: { nodeGroups: { general: { minSize: 0, drainTimeout: '2m' } } } };
const WEB: Workload = { name: 'web', replicas: 1, gracePeriod: 5 * SECOND };

const evictingEveryPod = beforeEachPass('leave', async (context) => {
  for (const pod of await apiOf(context).podsIn('shop')) await apiOf(context).evict(pod);
});
const seeingPods = (change: object) =>
  withKubernetes((real) => ({
    podsOn: async (nodes) => (await real.podsOn(nodes)).map((pod) => ({ ...pod, ...change })),
  }));
const seeingNoAnnotations = seeingPods({ annotations: {} });

export const MUTANTS: Mutant[] = [
  {
    flaw: "evicts a DaemonSet's pods",
    violation: 'was moved, though it belongs to its node',
    shape,
    alter: seeingPods({ belongsToNode: false }),
    scenario: drainWorkerWith({ name: 'agent', replicas: 'daemon' }),
  },
  {
    flaw: 'evicts pods from every node',
    violation: 'was moved off a node that stays',
    shape,
    alter: evictingEveryPod,
    scenario: ({ cluster }) => cluster.controllers.deploy(WEB),
  },
  {
    flaw: 'ends a drain before its drainTimeout',
    violation: 'was deleted before its time',
    shape,
    alter: withWorkerSettings({ drainTimeout: 30 * SECOND }),
    scenario: drainWorkerWith({ ...WEB, budgets: [1] }),
  },
  {
    flaw: 'deletes at once a pod whose grace period is longer than the drain',
    violation: 'was deleted before its time',
    shape,
    alter: seeingPods({ gracePeriod: 110 * SECOND }),
    scenario: drainWorkerWith({ ...WEB, gracePeriod: 3 * MINUTE, budgets: [1] }),
  },
  {
    flaw: 'ends the drain of a machine that hangs before its drainTimeout',
    violation: 'was deleted before its time',
    shape,
    alter: withWorkerSettings({ drainTimeout: 30 * SECOND }),
    async scenario(simulation) {
      await drainWorkerWith({ ...WEB, budgets: [1] })(simulation);
      await launched(simulation, WORKERS).machine.freeze();
    },
  },
  {
    flaw: 'ignores do-not-disrupt',
    violation: 'was evicted, though it asked to stay',
    shape,
    alter: seeingNoAnnotations,
    scenario: drainWorkerWith({ ...WEB, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
  },
  {
    flaw: 'ignores surge-before-drain',
    violation: 'was evicted before its successor served',
    shape,
    alter: seeingNoAnnotations,
    scenario: drainWorkerWith({ ...WEB, annotations: { 'muster/surge-before-drain': 'true' } }),
  },
  {
    flaw: 'sees no pods on a node',
    violation: 'was let go before its deadline, with',
    shape,
    alter: withKubernetes(() => ({ podsOn: async () => [] })),
    scenario: drainWorkerWith(WEB),
  },
  {
    flaw: 'forces a voluntary replacement',
    violation: 'was deleted before its time',
    shape,
    alter: withWorkerSettings({ forceReplacement: true }),
    scenario: holdingFor(5 * MINUTE, (simulation, id) => replace(simulation, id)),
  },
  {
    flaw: 'deletes pods under a pause',
    violation: 'was deleted before its time',
    shape,
    alter: withSnapshot('leave', (world) => ({ ...world, pauses: [] })),
    scenario: holdingFor(4 * MINUTE, (simulation, id) => {
      pause(simulation, WORKERS);
      simulation.clock.after(MINUTE, () => simulation.terminate(id));
      simulation.clock.after(5 * MINUTE, () => resume(simulation, WORKERS));
    }),
  },
  {
    flaw: 'takes every pod to tolerate a new NoExecute taint',
    violation: 'was deleted by a taint',
    shape,
    alter: seeingPods({ tolerations: [{ operator: 'Exists' }] }),
    scenario: async (simulation) => {
      simulation.cluster.controllers.deploy(WEB);
      await simulation.runFor(5 * SECOND);
      deployGroup(simulation, { taints: [{ key: 'only', effect: 'NoExecute' }] });
    },
  },
  {
    flaw: 'cannot tell that a pod has come back',
    violation: 'were chased off',
    shape,
    alter: seeingPods({ createdAt: 0 }),
    scenario: drainWorkerWith({ ...WEB, toleratesCordon: true }),
  },
  {
    flaw: 'leaves more pods that came back than their budget can spare',
    violation: 'was let go before its deadline, with',
    shape: { ...shape, settings: { nodeGroups: { general: { minSize: 0, drainTimeout: '5m' } } } },
    alter: seeingPods({ isReady: false }),
    scenario: async (simulation) => {
      const pinnedTo = firstInService(simulation, WORKERS);
      simulation.cluster.controllers.deploy({ ...WEB, replicas: 2, budgets: [1], pinnedTo });
      // A volume that does not detach keeps the node for two minutes more.
      simulation.cluster.store.delays.detach = 3 * MINUTE;
      await drainWorkerWith({ name: 'db', replicas: 1, hasVolume: true })(simulation);
    },
  },
];

/** A budget holds the worker's pod, and is loosened in the end. */
function holdingFor(time: number, begin: (simulation, id: string) => void): Mutant['scenario'] {
  return async (simulation) => {
    const { controllers, store } = simulation.cluster;
    controllers.deploy({ ...WEB, budgets: [1] });
    await simulation.runFor(5 * SECOND);
    begin(simulation, firstInService(simulation, WORKERS));
    await simulation.runFor(time);
    store.budgets.change('shop/web', { minAvailable: 0 });
  };
}
