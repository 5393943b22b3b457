/** A simulated cluster of any size, at rest, with 30 pods a node under budgets. */
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { GROUP_LABEL } from '../../../shared/core/names.ts';
import { anAccount, WORKERS } from '../../simulation/scenarios/support/cluster.ts';
import type { Simulation } from '../../simulation/simulation.ts';
import { cluster, inService, lifecycleRecords } from '../../simulation/world/actual-state.ts';
import type { Alterations } from '../../simulation/world/lambda/lanes.ts';
import { seededRng } from '../../simulation/world/rng.ts';
import { PODS_A_NODE } from '../objects.ts';

const REPLICAS = 100;
const MIN_AVAILABLE = 90;
const NODES_SCORED = 50;
/** How often a kubelet posts a status that has not changed. */
const STATUS_INTERVAL = 5 * MINUTE;

export async function aLoadedCluster(workers: number, alter: Alterations): Promise<Simulation> {
  const nodeGroups = { [WORKERS]: { minSize: 0, maxSize: workers, maxSurge: '10%' } };
  const simulation = anAccount({ controlPlanes: 3, settings: { nodeGroups }, alter, skipsChecks: true }).create(0);
  const isUp = (group, size) => inService(simulation, group).length === size && !lifecycleRecords(simulation).length;
  await runUntil(simulation, 'the control plane is up', () => cluster(simulation) && isUp('control-plane', 3));
  simulation.enterStackStatus('CREATE_COMPLETE');
  simulation.scale(workers);
  await runUntil(simulation, 'the workers have joined', () => isUp(WORKERS, workers));

  const { store, controllers } = simulation.cluster;
  const schedule = schedulerOf(simulation);
  for (let index = 0; index < (workers * PODS_A_NODE) / REPLICAS; index++) {
    controllers.deploy({ name: `app-${index}`, replicas: REPLICAS, budgets: [MIN_AVAILABLE], schedule });
    // The clock is slow with a timer for every pod at once.
    if (index % 50 === 49) await simulation.runFor(3 * SECOND);
  }
  await simulation.runFor(3 * MINUTE);
  // Kubernetes deletes them an hour after they were decided.
  for (const request of store.requests.list()) if (request.isDecided) store.requests.remove(request);
  postStatuses(simulation);
  return simulation;
}

/** Looks only once a second, since `isDone` reads the whole cluster. */
export async function runUntil(simulation: Simulation, what: string, isDone: () => unknown): Promise<void> {
  const end = simulation.clock.now() + 120 * MINUTE;
  while (!isDone()) {
    if (simulation.clock.now() > end) throw new Error(`waited two hours in vain until ${what}`);
    await simulation.runFor(SECOND);
  }
}

/** Like kube-scheduler in a large cluster, it takes the emptiest of a sample of the Nodes. */
function schedulerOf({ cluster: { store } }: Simulation) {
  const rng = seededRng(1, 'scheduler');
  const isOpen = ({ isReady, isCordoned, labels }) => isReady && !isCordoned && labels[GROUP_LABEL] === WORKERS;
  const podCounts = new Map<string, number>();
  const podsOn = ({ name }) => podCounts.get(name) ?? 0;
  let open: ReturnType<typeof store.nodes.list> | undefined;
  store.listen((change, node) => {
    if (change === 'nodes') open = undefined;
    if (change === 'pods' && node) podCounts.set(node, store.pods.on(node).length);
  });
  return () => {
    open ??= store.nodes.list().filter(isOpen);
    const sample = Array.from({ length: NODES_SCORED }, () => rng.pick(open));
    return sample.reduce((emptiest, node) => (podsOn(node) < podsOn(emptiest) ? node : emptiest));
  };
}

/** The simulation's kubelets post only changes. Real ones cost each watch of Nodes an event every five minutes. */
function postStatuses({ cluster: { store }, clock, network, hosts }: Simulation): void {
  const rng = seededRng(1, 'statuses');
  function post(name: string): void {
    if (!network.liveKubelets.has(name) || !store.nodes.get(name)) return;
    store.nodes.change(name, {});
    clock.after(STATUS_INTERVAL, () => post(name));
  }
  for (const name of network.liveKubelets) clock.after(rng.between(0, STATUS_INTERVAL), () => post(name));
  hosts.listeners.push(({ id }, action) => action === 'register' && clock.after(STATUS_INTERVAL, () => post(id)));
}
