/**
 * The only pod of a Deployment that opted in gets a successor before it goes. The pod loses the one label that its
 * ReplicaSet adds, so that the ReplicaSet makes another while Services still select both. The Deployment is never
 * written to, so there is nothing to put back, and nothing for its owner's tools to disagree with.
 */

import type { Deployment, Endpoint, Kubernetes, ObjectName, Pod } from '../../../clients/kubernetes/types.ts';
import { act, type Step, waitForSource } from '../../../controller/plan.ts';
import { SECOND } from '../../../core/clock.ts';
import { fullName } from '../../../core/names.ts';
import { isUnknown, type Observed, observe } from '../../../core/observed.ts';
import { indexBy } from '../../state/cluster-state.ts';
import type { LeaveAction } from '../actions.ts';
import { eventsFor } from '../events.ts';
import type { Surge, Termination, TerminationWorld } from '../world.ts';
import { type Hold, mustLeave, subjectOf } from './pods.ts';

/** On a Deployment or its pod template, with the value "true". */
const SURGE_ANNOTATION = 'muster/surge-before-drain';
/** On the old pod: the ReplicaSet that it was taken from. */
const DETACHED_ANNOTATION = 'muster/detached-from';
const HASH_LABEL = 'pod-template-hash';
/** Time for every node's proxy to learn of a new endpoint. */
const ENDPOINT_PROPAGATION = 3 * SECOND;

const isDetached = ({ annotations }: Pod): boolean => DETACHED_ANNOTATION in annotations;
const isServing = ({ isReady, isTerminating }: Pod): boolean => isReady && !isTerminating;

/** Keyed by the old pod's UID. If the Deployments cannot be read, each pod that may need a surge maps to unknown. */
export async function observeSurges(
  kubernetes: Kubernetes,
  pods: readonly Pod[],
): Promise<Map<string, Observed<Surge>>> {
  const candidates = candidatesAmong(pods);
  if (candidates.length === 0) return new Map();
  const deployments = await observe('The Kubernetes API', () => kubernetes.deployments(candidates.map(deploymentOf)));
  const deploymentNamed = indexBy(deployments, fullName);
  const readSurge = surgeReader(kubernetes);
  const surges = candidates.map(async (pod): Promise<[string, Observed<Surge>][]> => {
    const deployment = deploymentNamed(fullName(deploymentOf(pod)));
    if (isUnknown(deployment)) return [[pod.uid, deployment]];
    if (!deployment || deployment.replicas === 0) return [];
    if (isDetached(pod)) return [[pod.uid, await observe('The Kubernetes API', () => readSurge(deployment))]];
    return wantsSurge(deployment, pod) ? [[pod.uid, { deployment, successors: [], endpoints: [] }]] : [];
  });
  return new Map((await Promise.all(surges)).flat());
}

/** Reads each namespace once, however many of its pods are being replaced. */
function surgeReader(kubernetes: Kubernetes): (deployment: Deployment) => Promise<Surge> {
  const reads = new Map<string, Promise<[Pod[], Endpoint[]]>>();
  return async (deployment) => {
    const { namespace, name } = deployment;
    const read =
      reads.get(namespace) ?? Promise.all([kubernetes.podsIn(namespace), kubernetes.readyEndpoints(namespace)]);
    reads.set(namespace, read);
    const [pods, endpoints] = await read;
    const successors = pods.filter((pod) => !isDetached(pod) && deploymentOf(pod).name === name);
    return { deployment, successors, endpoints };
  };
}

/** Undefined for a pod that needs no successor, or has one. A pod that is not Ready needs none. */
export function awaitSuccessor({ now, surges, terminations }: TerminationWorld, pod: Pod): Hold | undefined {
  const surge = surges.get(pod.uid);
  if (!surge || !pod.isReady) return undefined;
  if (isUnknown(surge)) return { pod, reason: 'source-unknown', why: `its Deployment: ${surge.unknown}` };
  const hold = (why: string, until?: number): Hold => ({ pod, reason: 'pod-surging', why, until });
  const isLeaving = ({ node }: Pod): boolean => terminations.some(({ id, record }) => id === node && record);
  const successor = surge.successors.find((each) => isServing(each) && !isLeaving(each));
  if (!successor)
    return hold(`Deployment ${fullName(surge.deployment)}, which has no other pod Ready on a node that stays`);

  const servicesOf = ({ uid }: Pod): string[] =>
    surge.endpoints.filter(({ podUid }) => podUid === uid).map(({ service }) => service);
  const missing = servicesOf(pod).find((service) => !servicesOf(successor).includes(service));
  if (missing) return hold(`Service ${pod.namespace}/${missing}, which does not send to ${successor.name} yet`);
  const settledAt = successor.conditionSince + Math.max(surge.deployment.minReady, ENDPOINT_PROPAGATION);
  if (now >= settledAt) return undefined;
  return hold(`its successor ${successor.name}, which has only just turned Ready`, settledAt);
}

/** A successor that lands on the same node has to move on before the old pod can go. */
export function hasSuccessorAmong({ surges }: TerminationWorld, pod: Pod, others: readonly Pod[]): boolean {
  const surge = surges.get(pod.uid);
  return !!surge && !isUnknown(surge) && surge.successors.some(({ uid }) => others.some((each) => each.uid === uid));
}

export function detachPod({ now, surges }: TerminationWorld, termination: Termination, pod: Pod): Step<LeaveAction> {
  const surge = surges.get(pod.uid);
  if (!surge || isUnknown(surge) || isDetached(pod) || pod.replicaSet === undefined) return undefined;
  const patch = {
    labels: { [HASH_LABEL]: null },
    annotations: { [DETACHED_ANNOTATION]: pod.replicaSet },
    owner: surge.deployment,
  };
  const text = `starting a successor to pod ${fullName(pod)} on another node`;
  const nodeEvents = eventsFor(now, termination, 'Surging', text);
  return act({ kind: 'detach-pod', subject: subjectOf(pod), pod, patch, nodeEvents });
}

/** Returns a pod to its ReplicaSet, which chooses the pod to keep. After a rollout, the pod is deleted instead. */
export function reattachPod({ surges }: TerminationWorld, pod: Pod): Step<LeaveAction> {
  const replicaSet = pod.annotations[DETACHED_ANNOTATION];
  if (replicaSet === undefined || pod.isTerminating) return undefined;
  const surge = surges.get(pod.uid);
  if (isUnknown(surge)) return waitForSource(pod.node, surge);
  const subject = subjectOf(pod);
  const isSuperseded = surge?.successors.some((each) => isServing(each) && each.replicaSet !== replicaSet);
  if (isSuperseded) return act({ kind: 'delete-pod', subject, pod, gracePeriod: pod.gracePeriod });
  const hash = replicaSet.slice(replicaSet.lastIndexOf('-') + 1);
  const patch = { labels: { [HASH_LABEL]: hash }, annotations: { [DETACHED_ANNOTATION]: null } };
  return act({ kind: 'reattach-pod', subject, pod, patch });
}

/** A ReplicaSet that has two pods here has more than one replica, and its Deployment need not be read. */
function candidatesAmong(pods: readonly Pod[]): Pod[] {
  const running = pods.filter((pod) => mustLeave(pod) && !pod.isTerminating);
  const controlled = running.filter((pod) => pod.replicaSet !== undefined && HASH_LABEL in pod.labels);
  const sets = Map.groupBy(controlled, ({ namespace, replicaSet }) => `${namespace}/${replicaSet}`);
  return [...running.filter(isDetached), ...[...sets.values()].filter((set) => set.length === 1).flat()];
}

function wantsSurge(deployment: Deployment, pod: Pod): boolean {
  return deployment.replicas === 1 && [deployment, pod].some((each) => each.annotations[SURGE_ANNOTATION] === 'true');
}

/** A ReplicaSet is named after its Deployment and its template's hash. */
function deploymentOf({ namespace, annotations, replicaSet = '' }: Pod): ObjectName {
  return { namespace, name: (annotations[DETACHED_ANNOTATION] ?? replicaSet).replace(/-[^-]*$/, '') };
}
