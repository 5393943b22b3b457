import type { Pod } from '../../../clients/kubernetes/types.ts';
import { fullName } from '../../../core/names.ts';
import type { WaitReason } from '../../../core/wait-reasons.ts';

const MAX_PODS_NAMED = 10;
const DO_NOT_DISRUPT = {
  'karpenter.sh/do-not-disrupt': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
};

/** Why a pod may not be evicted yet. */
export interface Hold {
  readonly pod: Pod;
  readonly reason: WaitReason;
  readonly why: string;
  /** When the hold expires by itself. */
  readonly until?: number;
  /** When the eviction is tried again. */
  readonly retryAt?: number;
}

/** A terminating pod counts even when it has finished: its kubelet must still be there to remove it. */
export function mustLeave(pod: Pod): boolean {
  return !pod.belongsToNode && !pod.awaitsFinalizers && (pod.isTerminating || !isFinished(pod));
}

export function isFinished({ phase }: Pod): boolean {
  return phase === 'Succeeded' || phase === 'Failed';
}

/** The annotation by which a pod asks to be left alone. */
function protectionOf({ annotations }: Pod): string | undefined {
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

export function subjectOf(pod: Pod): string {
  return `${pod.node} ${fullName(pod)}`;
}

export function listPods(pods: readonly Pod[]): string {
  const names = pods.slice(0, MAX_PODS_NAMED).map(fullName).join(', ');
  const more = pods.length > MAX_PODS_NAMED ? ` and ${pods.length - MAX_PODS_NAMED} more` : '';
  return `${pods.length === 1 ? 'pod' : 'pods'} ${names}${more}`;
}
