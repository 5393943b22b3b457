/** The parts of the controller manager and the scheduler that a drain can observe. */
import type { Endpoint, NodeTaint, Toleration } from '../../../shared/clients/kubernetes/types.ts';
import { type Clock, SECOND } from '../../../shared/core/clock.ts';
import { deletedByTaints, deletePod, tolerationOf } from './eviction.ts';
import type { NewPod, Store, StoredNode, StoredPod } from './store.ts';
import { manageVolumes } from './volumes.ts';

export interface Workload {
  readonly name: string;
  /** A DaemonSet has one pod on every node. */
  readonly replicas: number | 'daemon';
  readonly gracePeriod?: number;
  /** Of its pods. */
  readonly annotations?: Readonly<Record<string, string>>;
  readonly deploymentAnnotations?: Readonly<Record<string, string>>;
  /** Each pod has a claim of its own. */
  readonly hasVolume?: boolean;
  readonly toleratesCordon?: boolean;
  /** Its pods' `nodeName`, which bypasses the scheduler. */
  readonly pinnedTo?: string;
  readonly tolerations?: readonly Toleration[];
  readonly finalizers?: readonly string[];
  readonly isCritical?: boolean;
  readonly toleratesControlPlanes?: boolean;
  /** One budget for each entry: how many pods must stay available. */
  readonly budgets?: readonly number[];
}

export interface Controllers {
  /** A snapshot holds these too. */
  readonly workloads: readonly Workload[];
  deploy(workload: Workload): void;
}

export const NAMESPACE = 'shop';
const REACTION = 100;
const TEMPLATE_HASH = '5d8f7';

export function startControllers(store: Store, clock: Clock): Controllers {
  const workloads: Workload[] = [];
  const reconcileVolumes = manageVolumes(store);
  let isDue = false;

  function reconcileSoon(): void {
    if (isDue) return;
    isDue = true;
    clock.after(REACTION, () => {
      for (const pod of store.pods.list()) if (pod.node && !store.nodes.get(pod.node)) store.pods.remove(pod);
      for (const { name, taints } of store.nodes.list()) {
        for (const pod of deletedByTaints(store, name, taints)) deletePod(store, pod, pod.gracePeriod);
      }
      for (const workload of workloads) keep(store, workload);
      reconcileVolumes();
      isDue = false;
    });
  }
  store.listen((change) => (change === 'nodes' || change === 'pods') && reconcileSoon());

  return {
    workloads,

    deploy(workload) {
      workloads.push(workload);
      const { name, replicas, deploymentAnnotations: annotations = {} } = workload;
      if (replicas !== 'daemon') {
        store.deployments.put({ namespace: NAMESPACE, name, uid: `uid-${name}`, annotations, replicas, minReady: 0 });
      }
      const selector = [{ key: 'app', operator: 'In', values: [workload.name] }];
      workload.budgets?.forEach((minAvailable, index) => {
        store.budgets.put({ namespace: NAMESPACE, name: `${workload.name}${index || ''}`, selector, minAvailable });
      });
      reconcileSoon();
    },
  };
}

/** Every workload has a Service of its name. */
export function endpointsOf({ pods, clock, delays }: Store, namespace: string): Endpoint[] {
  return pods
    .list()
    .filter((pod) => pod.namespace === namespace && pod.isReady && !pod.isTerminating)
    .filter((pod) => clock.now() - pod.conditionSince >= delays.endpoint)
    .map(({ labels, uid }) => ({ service: labels.app ?? '', podUid: uid }));
}

function keep(store: Store, workload: Workload): void {
  const isOwn = ({ labels, belongsToNode }: StoredPod): boolean =>
    labels.app === workload.name && (belongsToNode || 'pod-template-hash' in labels);
  const present = store.pods.list().filter((pod) => isOwn(pod) && !pod.isTerminating);
  const own: NewPod[] = [...present];
  const count = (node: StoredNode): number => own.filter((pod) => pod.node === node.name).length;
  const admits = (taint: NodeTaint): boolean =>
    tolerationOf(workload.tolerations ?? [], taint) !== undefined ||
    (taint.effect !== 'NoExecute' && (workload.replicas === 'daemon' || workload.toleratesControlPlanes === true));
  const ready = store.nodes.list().filter((node) => node.isReady && node.taints.every(admits));
  if (workload.replicas === 'daemon') {
    for (const node of ready) if (count(node) === 0) store.pods.put(newPod(store, workload, node));
    return;
  }
  const surplus = present.toSorted((a, b) => Number(b.isReady) - Number(a.isReady)).slice(workload.replicas);
  for (const pod of surplus) deletePod(store, pod, pod.gracePeriod);
  const pin = store.nodes.get(workload.pinnedTo ?? '');
  const open = pin
    ? ready.filter((node) => node === pin)
    : ready.filter((node) => !node.isCordoned || workload.toleratesCordon);
  while (own.length < workload.replicas) {
    const [emptiest] = open.toSorted((a, b) => count(a) - count(b));
    if (!emptiest) return;
    const pod = newPod(store, workload, emptiest);
    own.push(pod);
    store.pods.put(pod);
  }
}

function newPod(store: Store, workload: Workload, node: StoredNode): NewPod {
  const uid = store.newUid();
  const isDaemon = workload.replicas === 'daemon';
  return {
    namespace: NAMESPACE,
    name: uid.replace('uid', workload.name),
    uid,
    node: node.name,
    labels: { app: workload.name, ...(!isDaemon && { 'pod-template-hash': TEMPLATE_HASH }) },
    replicaSet: isDaemon ? undefined : `${workload.name}-${TEMPLATE_HASH}`,
    claims: workload.hasVolume ? [uid.replace('uid', workload.name)] : [],
    tolerations: workload.tolerations ?? [],
    finalizers: workload.finalizers,
    annotations: workload.annotations ?? {},
    phase: 'Pending',
    isReady: false,
    isTerminating: false,
    belongsToNode: isDaemon,
    isCritical: workload.isCritical ?? false,
    gracePeriod: workload.gracePeriod ?? 30 * SECOND,
  };
}
