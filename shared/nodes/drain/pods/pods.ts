import type { ObjectName, Pod } from '../../../clients/kubernetes/types.ts';
import type { WaitReason } from '../../../core/wait-reasons.ts';

const MAX_PODS_NAMED = 10;

/** Why a pod may not be evicted yet. */
export interface Hold {
  readonly pod: Pod;
  readonly reason: WaitReason;
  readonly why: string;
  /** When time alone ends it. */
  readonly until?: number;
  /** When it is asked again. */
  readonly retryAt?: number;
}

/** An evicted pod shows as finished just before its kubelet removes it. Without that kubelet it would linger. */
export function mustLeave(pod: Pod): boolean {
  return !pod.belongsToNode && !pod.awaitsFinalizers && (pod.isTerminating || !isFinished(pod));
}

export function isFinished({ phase }: Pod): boolean {
  return phase === 'Succeeded' || phase === 'Failed';
}

const DO_NOT_DISRUPT = {
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};

/** The annotation by which a pod asks to be left alone. */
export function protectionOf({ annotations }: Pod): string | undefined {
  return Object.entries(DO_NOT_DISRUPT).find(([key, value]) => annotations[key] === value)?.[0];
}

export function doNotDisruptHold(pod: Pod): Hold | undefined {
  const annotation = protectionOf(pod);
  return annotation === undefined ? undefined : { pod, reason: 'do-not-disrupt', why: `its annotation ${annotation}` };
}

/** Only a pod that a drain would have to stop counts. */
export function isUndisruptable(pod: Pod): boolean {
  return mustLeave(pod) && !pod.isTerminating && protectionOf(pod) !== undefined;
}

export function fullName({ namespace, name }: ObjectName): string {
  return `${namespace}/${name}`;
}

export function subjectOf(pod: Pod): string {
  return `${pod.node} ${fullName(pod)}`;
}

export function listPods(pods: readonly Pod[]): string {
  const names = pods.slice(0, MAX_PODS_NAMED).map(fullName).join(', ');
  const more = pods.length > MAX_PODS_NAMED ? ` and ${pods.length - MAX_PODS_NAMED} more` : '';
  return `${pods.length === 1 ? 'pod' : 'pods'} ${names}${more}`;
}
