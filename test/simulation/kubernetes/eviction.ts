/** Budgets and the Eviction API. Written apart from the product's reading of them, so that each checks the other. */
import type { Budget, NodeTaint, Refusal, Toleration } from '../../../shared/clients/kubernetes/types.ts';
import { apiError, appOf, appSelectedBy, type Store, type StoredBudget, type StoredPod } from './store.ts';

export const isFinished = ({ phase }: StoredPod): boolean => phase === 'Succeeded' || phase === 'Failed';

function selects({ namespace, selector }: StoredBudget, pod: StoredPod): boolean {
  if (namespace !== pod.namespace || !selector) return false;
  return selector.every(({ key, operator, values }) => {
    const isMatch = operator.endsWith('In') ? values.includes(pod.labels[key] ?? '\0') : key in pod.labels;
    return operator.includes('Not') ? !isMatch : isMatch;
  });
}

export function budgetsSelecting(store: Store, pod: StoredPod): StoredBudget[] {
  return store.budgets.around(appOf(pod)).filter((budget) => selects(budget, pod));
}

export function statusOf(store: Store, budget: StoredBudget): Budget {
  const { namespace, name, selector, minAvailable, releasesUnready = false } = budget;
  const app = appSelectedBy(budget);
  const pods = (app ? store.pods.of(app) : store.pods.list()).filter((pod) => selects(budget, pod));
  const healthy = pods.filter((pod) => pod.isReady && !pod.isTerminating);
  const counted = {
    namespace,
    name,
    selector,
    releasesUnready,
    healthy: healthy.length,
    expected: pods.length,
    desired: minAvailable,
    allowed: Math.max(0, healthy.length - minAvailable),
    version: [minAvailable, ...healthy.map(({ uid }) => uid)].join(),
  };
  if (!budget.needsScale || !pods.some(({ isOfJob }) => isOfJob)) return counted;
  const error = 'jobs.batch does not implement the scale subresource';
  return { ...counted, healthy: 0, expected: 0, desired: 0, allowed: 0, error };
}

export function evict(store: Store, pod: StoredPod): Refusal | undefined {
  const denial = store.admitEviction(pod);
  if (denial) return { message: denial.message, isByBudget: false };
  const isExempt = pod.phase === 'Pending' || isFinished(pod) || pod.isTerminating;
  const [budget, another] = isExempt ? [] : budgetsSelecting(store, pod);
  if (another) return { message: apiError(500, 'the pod has more than one budget').message, isByBudget: false };
  if (budget && !permits(statusOf(store, budget), pod)) {
    return { message: apiError(429, 'its disruption budget forbids it').message, isByBudget: true };
  }
  deletePod(store, pod, pod.gracePeriod);
  return undefined;
}

function permits({ healthy, desired, releasesUnready }: Budget, { isReady }: StoredPod): boolean {
  if (healthy > desired) return true;
  return !isReady && (releasesUnready || (healthy === desired && desired > 0));
}

/** A second deletion can only shorten the grace period. */
export function deletePod(store: Store, pod: StoredPod, gracePeriod: number): void {
  const isAtOnce = gracePeriod <= 0 || pod.node === '' || isFinished(pod) || pod.awaitsFinalizers;
  if (isAtOnce && !pod.finalizers?.length) store.pods.remove(pod);
  else if (isAtOnce) {
    store.pods.put({ ...pod, isTerminating: true, awaitsFinalizers: true, stopWithin: 0, stopsBy: store.clock.now() });
  } else {
    const stopWithin = Math.min(gracePeriod, pod.stopWithin ?? gracePeriod);
    const stopsBy = Math.min(store.clock.now() + stopWithin, pod.stopsBy ?? Number.POSITIVE_INFINITY);
    store.pods.put({ ...pod, isTerminating: true, stopWithin, stopsBy });
  }
  store.announce('budgets');
}

/** The toleration that lets a pod be where this taint is. */
export function tolerationOf(tolerations: readonly Toleration[], taint: NodeTaint): Toleration | undefined {
  return tolerations.find(({ key, operator, value = '', effect }) => {
    if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
    return operator === 'Exists' || value === (taint.value ?? '');
  });
}

/** The pods of a node that these taints have Kubernetes delete, whatever their budgets. None is given time here. */
export function deletedByTaints(store: Store, node: string, taints: readonly NodeTaint[]): StoredPod[] {
  const deleting = taints.filter(({ effect }) => effect === 'NoExecute');
  if (deleting.length === 0) return [];
  const isSafe = (pod: StoredPod, taint: NodeTaint): boolean => {
    const toleration = tolerationOf(pod.tolerations, taint);
    return toleration !== undefined && toleration.tolerationSeconds === undefined;
  };
  return store.pods.on(node).filter((pod) => !pod.isTerminating && !deleting.every((taint) => isSafe(pod, taint)));
}
