const NAME = '[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?';
const DNS_LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';

export const LABEL_KEY_PATTERN = new RegExp(`^(?:(?=[^/]{1,253}/)${DNS_LABEL}(?:\\.${DNS_LABEL})*/)?${NAME}$`);
export const LABEL_VALUE_PATTERN = new RegExp(`^(?:${NAME})?$`);

export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const REGION_LABEL = 'topology.kubernetes.io/region';
export const INSTANCE_TYPE_LABEL = 'node.kubernetes.io/instance-type';
export const EXCLUSION_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';
/** EKS's name and values, so that selectors written for it work. It is not reserved: a group's own value wins. */
export const CAPACITY_TYPE_LABEL = 'eks.amazonaws.com/capacityType';

/** Empty while the capacity type is not known. */
export function capacityTypeLabel(isSpot: boolean | undefined): Record<string, string> {
  return isSpot === undefined ? {} : { [CAPACITY_TYPE_LABEL]: isSpot ? 'SPOT' : 'ON_DEMAND' };
}

const AUTOMATIC_LABELS = [
  ZONE_LABEL,
  REGION_LABEL,
  INSTANCE_TYPE_LABEL,
  'kubernetes.io/hostname',
  'kubernetes.io/os',
  'kubernetes.io/arch',
  CONTROL_PLANE_LABEL,
];

export function isReservedLabel(key: string): boolean {
  return key.startsWith('muster/') || AUTOMATIC_LABELS.includes(key);
}

/** A kubelet that is given any other label in Kubernetes' own namespaces refuses to start. */
export function kubeletMaySet(key: string): boolean {
  if (key === ZONE_LABEL || key === REGION_LABEL) return true;
  return !/(^|\.)(kubernetes|k8s)\.io\//.test(key) || /(^|\.)(kubelet|node)\.kubernetes\.io\//.test(key);
}
