import type { NodeTaint, Pod, Toleration } from '../../clients/kubernetes/types.ts';

/** A toleration with `tolerationSeconds` does not count, since the pod is still deleted in the end. */
export function toleratesForever({ tolerations }: Pod, taint: NodeTaint): boolean {
  const matching = tolerations.filter((toleration) => matches(toleration, taint));
  return matching.length > 0 && matching.every(({ tolerationSeconds }) => tolerationSeconds === undefined);
}

function matches({ key, operator, value = '', effect }: Toleration, taint: NodeTaint): boolean {
  if ((key && key !== taint.key) || (effect && effect !== taint.effect)) return false;
  return operator === 'Exists' || value === (taint.value ?? '');
}
