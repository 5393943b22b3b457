/** Waits for a node's volumes to detach, since only then can they be attached elsewhere. */
import type { Kubernetes, Node, Pod } from '../../clients/kubernetes/types.ts';
import { act, combine, dueAt, type Step, waitFor, waitForSource } from '../../controller/plan.ts';
import { isUnknown } from '../../core/observed.ts';
import type { LeaveRecord } from '../../store/table/lifecycle.ts';
import { saveRecord } from '../state/plan.ts';
import type { LeaveAction } from './actions.ts';
import { hardDeadline, NEVER } from './deadlines.ts';
import { eventsFor, saveWithEvents } from './events.ts';
import { isFinished, listPods, mustLeave, subjectOf } from './pods/pods.ts';
import type { Termination, TerminationWorld } from './world.ts';

const OUT_OF_SERVICE = { key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' };

/** The volumes of the pods that are still there. */
export async function readVolumesInUse(kubernetes: Kubernetes, pods: readonly Pod[]): Promise<string[]> {
  const staying = pods.filter((pod) => !isFinished(pod));
  const claims = staying.flatMap(({ namespace, claims }) => claims.map((name) => ({ namespace, name })));
  return claims.length > 0 ? kubernetes.volumesOf(claims) : [];
}

/** Runs after a drain. A node without a kubelet cannot unmount anything, so it is not waited for. */
export function awaitVolumes(
  world: TerminationWorld,
  termination: Termination,
  record: LeaveRecord,
): Step<LeaveAction> {
  const { now, spec, volumesInUse } = world;
  const { id, node } = termination;
  if (record.drainedAt === undefined || record.areVolumesSettled || !node) return undefined;
  const deadline = Math.min(record.drainedAt + spec.timers.volumeDetach, hardDeadline(world, record));
  if (isUnknown(node)) return now < deadline ? waitFor(id, 'source-unknown', node.unknown, deadline) : undefined;
  if (!node.isReady) return undefined;

  const settled = { ...record, areVolumesSettled: true };
  const attached = node.volumes.filter((volume) => isUnknown(volumesInUse) || !volumesInUse.includes(volume));
  if (attached.length === 0) {
    if (!record.announced?.includes('volumes-attached')) return undefined;
    return saveWithEvents(settled, eventsFor(now, termination, 'VolumesDetached', 'its volumes are detached'));
  }
  if (now < deadline)
    return waitFor(id, 'volumes-attached', `waiting for ${listVolumes(attached)} to detach`, deadline);
  const text = `out of time, with ${listVolumes(attached)} attached`;
  return saveWithEvents(settled, eventsFor(now, termination, 'VolumesTimedOut', text));
}

/**
 * For a machine that is confirmed terminated. Kubernetes would wait minutes for its kubelet to stop pods and unmount
 * volumes, unless the Node is still there, and tainted as out of service.
 */
export function releasePodsAndVolumes(
  world: TerminationWorld,
  termination: Termination,
  node: Node,
  record: LeaveRecord,
): Step<LeaveAction> {
  const { now, spec } = world;
  const { id, pods } = termination;
  if (isUnknown(pods)) return waitForSource(id, pods);
  // A pod that names the node would come back after each deletion.
  const stranded = pods.filter((pod) => mustLeave(pod) && pod.createdAt <= (record.outOfServiceAt ?? NEVER));
  const isMarked = node.taints.some(({ key }) => key === OUT_OF_SERVICE.key);
  // A Node that a finalizer will keep must take no more pods.
  if (stranded.length === 0 && node.volumes.length === 0 && (isMarked || !node.finalizers?.length)) return undefined;
  if (record.outOfServiceAt === undefined) return saveRecord({ ...record, outOfServiceAt: now });
  const deadline = record.outOfServiceAt + spec.timers.volumeDetach;
  if (now >= deadline) return undefined;

  if (!isMarked) {
    const text = 'its machine is terminated: releasing its pods and volumes';
    const nodeEvents = eventsFor(now, termination, 'OutOfService', text);
    const patch = { isCordoned: true, taints: [...node.taints, OUT_OF_SERVICE] };
    return combine([act({ kind: 'mark-out-of-service', subject: id, node, patch, nodeEvents }), dueAt(deadline)]);
  }
  return combine<LeaveAction>([
    act(...stranded.map((pod) => ({ kind: 'delete-pod', subject: subjectOf(pod), pod, gracePeriod: 0 }) as const)),
    node.volumes.length > 0
      ? waitFor(id, 'volumes-attached', `waiting for ${listVolumes(node.volumes)} to detach`, deadline)
      : waitFor(id, 'pods-terminating', `waiting for ${listPods(stranded)} to be removed`, deadline),
  ]);
}

function listVolumes(names: readonly string[]): string {
  return `${names.length === 1 ? 'volume' : 'volumes'} ${names.map((name) => name.replace(/^.*\^/, '')).join(', ')}`;
}
