import type { NodeTaint, Pod, Toleration } from '../../clients/kubernetes/types.ts';

/** One that is tolerated only for a time has the pod deleted all the same. */
export function toleratesForever({ tolerations }: Pod, taint: NodeTaint): boolean {
  const matching = tolerations.filter((toleration) => matches(toleration, taint));
  return matching.length > 0 && matching.every(({ tolerationSeconds }) => tolerationSeconds === undefined);
}

function matches({ key, operator, value = '', effect }: Toleration, taint: NodeTaint): boolean {
  if ((key && key !== taint.key) || (effect && effect !== taint.effect)) return false;
  return operator === 'Exists' || value === (taint.value ?? '');
}
