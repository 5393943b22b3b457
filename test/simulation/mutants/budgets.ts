import { SECOND } from '../../../shared/clock.ts';
import type { Workload } from '../kubernetes/controllers.ts';
import { alsoDoing, apiOf, type Mutant, withKubernetes, withWorkerSettings } from './mutant.ts';
import { drainWorkerWith } from './stories.ts';

const shape = { workers: 1, settings: { nodeGroups: { general: { minSize: 0, drainTimeout: '2m' } } } };
const WEB: Workload = { name: 'web', replicas: 1, gracePeriod: 5 * SECOND };

const evictingEveryPod = alsoDoing('leave', async (context) => {
  for (const pod of await apiOf(context).podsIn('shop')) await apiOf(context).evict(pod);
});
const seeingNoAnnotations = withKubernetes((real) => ({
  podsOn: async (nodes) => (await real.podsOn(nodes)).map((pod) => ({ ...pod, annotations: {} })),
}));

export const MUTANTS: Mutant[] = [
  {
    flaw: "evicts a DaemonSet's pods",
    violation: 'was moved, though it belongs to its node',
    shape,
    alter: withKubernetes((real) => ({
      podsOn: async (nodes) => (await real.podsOn(nodes)).map((pod) => ({ ...pod, belongsToNode: false })),
    })),
    story: drainWorkerWith({ name: 'agent', replicas: 'daemon' }),
  },
  {
    flaw: 'evicts pods from every node',
    violation: 'was moved off a node that stays',
    shape,
    alter: evictingEveryPod,
    story: ({ cluster }) => cluster.controllers.deploy(WEB),
  },
  {
    flaw: 'ends a drain before its drainTimeout',
    violation: 'was deleted before its time',
    shape,
    alter: withWorkerSettings({ drainTimeout: 30 * SECOND }),
    story: drainWorkerWith({ ...WEB, budgets: [1] }),
  },
  {
    flaw: 'overlooks do-not-disrupt',
    violation: 'was evicted, though it asked to stay',
    shape,
    alter: seeingNoAnnotations,
    story: drainWorkerWith({ ...WEB, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }),
  },
  {
    flaw: 'overlooks surge-before-drain',
    violation: 'was evicted before its successor served',
    shape,
    alter: seeingNoAnnotations,
    story: drainWorkerWith({ ...WEB, annotations: { 'muster/surge-before-drain': 'true' } }),
  },
  {
    flaw: 'sees no pods on a node',
    violation: 'was let go before its deadline, with',
    shape,
    alter: withKubernetes(() => ({ podsOn: async () => [] })),
    story: drainWorkerWith(WEB),
  },
];
