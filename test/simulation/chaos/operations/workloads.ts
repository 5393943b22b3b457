import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import { EXCLUSION_LABEL } from '../../../../shared/spec/labels.ts';
import { installWebhook } from '../../kubernetes/admission.ts';
import type { Workload } from '../../kubernetes/controllers.ts';
import { apiError, keyOf } from '../../kubernetes/store.ts';
import { pause, replace, resume } from '../../operator.ts';
import type { Simulation } from '../../simulation.ts';
import { cluster, inService } from '../../world/actual-state.ts';
import { addLoadBalancer, joinTargetGroup } from '../../world/aws/service-load-balancer.ts';
import type { Rng } from '../../world/rng.ts';
import type { Operation } from './operation.ts';
import { terminateIfStuck } from './replacements.ts';

export function randomWorkloads(rng: Rng): Workload[] {
  const sometimes = (workload: Workload): Workload[] => (rng.chance(0.3) ? [workload] : []);
  return [
    { name: 'agent', replicas: 'daemon', hasVolume: rng.chance(0.1) },
    { name: 'dns', replicas: 2, isCritical: true, toleratesControlPlanes: true },
    { name: 'web', replicas: 4, budgets: [rng.between(2, 3)] },
    ...sometimes({ name: 'db', replicas: 1, budgets: rng.pick([[1], [0, 0]]) }),
    ...sometimes({ name: 'store', replicas: 2, hasVolume: true }),
    ...sometimes({
      name: 'sticky',
      replicas: rng.between(1, 2),
      toleratesCordon: true,
      budgets: rng.pick([[], [0], [1]]),
    }),
    ...sometimes({ name: 'kept', replicas: 2, finalizers: ['example.com/keep'] }),
    ...sometimes({ name: 'solo', replicas: 1, deploymentAnnotations: { 'muster/surge-before-drain': 'true' } }),
  ];
}

/** A job that must not be disrupted starts on every worker, and ends some minutes later. */
const runBatch: Operation = (simulation, rng) => {
  const store = cluster(simulation)?.store;
  if (!store) return;
  const agents = store.pods
    .list()
    .filter(({ labels, node }) => labels.app === 'agent' && !store.nodes.get(node)?.isCordoned);
  for (const agent of agents) {
    if (!inService(simulation, 'general').includes(agent.node)) continue;
    const uid = store.newUid();
    const annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
    const pod = {
      ...agent,
      name: `batch-${uid}`,
      uid,
      labels: { app: 'batch' },
      annotations,
      claims: [],
      belongsToNode: false,
      createdAt: 0,
    };
    store.pods.put(pod);
    simulation.clock.after(rng.between(MINUTE, 4 * MINUTE), () => cluster(simulation)?.store.pods.remove(pod));
  }
};

function breakingWebhook(webhook: 'admitEviction' | 'admitNodeUpdate', what: string): Operation {
  return (simulation, rng) => {
    const store = cluster(simulation)?.store;
    if (!store) return;
    const until = simulation.clock.now() + rng.between(5 * SECOND, MINUTE);
    simulation.timeline.note('operator', `breaks a webhook that ${what} pass through`);
    store[webhook] = () => (simulation.clock.now() < until ? apiError(500, 'failed calling webhook') : undefined);
  };
}
const breakWebhook = breakingWebhook('admitEviction', 'evictions');
const breakNodeWebhook = breakingWebhook('admitNodeUpdate', 'changes to Nodes');

const addTargetGroup: Operation = (simulation) => {
  const [id = ''] = inService(simulation, 'general');
  const store = cluster(simulation)?.store;
  if (store && simulation.cloud.ec2.instance(id)?.state === 'running') joinTargetGroup(simulation, store.newUid());
};

/** Starts as soon as there is a cluster, and never ends. */
export function installDeadWebhook(simulation: Simulation): void {
  const store = cluster(simulation)?.store;
  if (!store) return void simulation.clock.after(5 * SECOND, () => installDeadWebhook(simulation));
  simulation.timeline.note('operator', 'installs a webhook that refuses every new node');
  installWebhook(store);
}

/** Its controller takes a worker out when the Node asks for that. */
const exposeService: Operation = (simulation, rng) => {
  const store = cluster(simulation)?.store;
  const ids = inService(simulation, 'general').filter((id) => simulation.cloud.ec2.instance(id)?.state === 'running');
  if (!store || ids.length === 0) return;
  const tags = { [`kubernetes.io/cluster/${simulation.spec.name}`]: 'owned' };
  const deregistrationDelay = rng.between(5, 40) * SECOND;
  const group = addLoadBalancer(simulation, ids, { name: store.newUid(), tags, deregistrationDelay });
  const endpoints = new Map(ids.map((id) => [id, group.endpointOf(id)]));
  store.listen((_, id = '') => {
    const endpoint = endpoints.get(id);
    if (!endpoint || !store.nodes.get(id)?.labels[EXCLUSION_LABEL]) return;
    if (group.statuses().some(({ instanceId }) => instanceId === id)) group.deregister(endpoint);
    endpoints.delete(id);
  });
};

/** The replacement of a single replica's node is asked for, and stopped for a while when its successor is sought. */
const thinkAgain: Operation = (simulation, rng) => {
  const store = cluster(simulation)?.store;
  const pods = store?.pods.list() ?? [];
  const pod = pods.find(({ labels }) => labels.app === 'solo') ?? pods.find(({ labels }) => labels.app === 'web');
  if (!store || !pod || !inService(simulation, 'general').includes(pod.node)) return;
  const length = rng.between(10, 40) * SECOND;
  replace(simulation, pod.node);
  terminateIfStuck(simulation, pod.node);
  const stop = store.listen(() => {
    const now = store.pods.get(keyOf(pod));
    if (now?.replicaSet && !now.isTerminating) return;
    stop();
    pause(simulation, 'general');
    simulation.clock.after(length, () => resume(simulation, 'general'));
  });
  simulation.clock.after(5 * MINUTE, stop);
};

/** What the cluster's users do that affects a drain. */
export const WORKLOAD_OPERATIONS: readonly Operation[] = [
  runBatch,
  breakWebhook,
  breakNodeWebhook,
  addTargetGroup,
  exposeService,
  thinkAgain,
];
