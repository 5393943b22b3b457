/** A revision is all that a group's machines are told as they join, and that a deploy could get wrong. */
import type { Node } from '../clients/kubernetes.ts';
import { REVISION_LABEL, SETTINGS_ANNOTATION } from '../names.ts';
import { architectureOf } from '../spec/architecture.ts';
import { DEFAULTS } from '../spec/defaults.ts';
import { contentHash } from '../spec/hash.ts';
import type { GroupSpec, Spec } from '../spec/spec.ts';

const OF_CLUSTER = [
  'kubernetesVersion',
  'nodeSettings',
  'imageRegistry',
  'ecrProviderMirror',
  'ignorePreflightErrors',
] as const;
const OF_CONTROL_PLANE = ['components', 'etcdVersion', 'etcdMirror'] as const;
const OF_GROUP = ['nodeSettings', 'startupTaints', 'nodeHash'] as const;

type ClusterKey = (typeof OF_CLUSTER | typeof OF_CONTROL_PLANE)[number];

export function revisionOf(spec: Spec, group: GroupSpec): Revision {
  const [cluster, own] = [pick(spec, clusterKeys(group)), pick(group, OF_GROUP)];
  const id = `${group.nodeHash}-${contentHash([cluster, own]).slice(0, 8)}`;
  return { id, cluster, group: { ...own, digests: group.digests } };
}

/** The spec as a machine of that group and revision sees it. */
export function withRevision(spec: Spec, group: GroupSpec, revision: Revision): Spec {
  const groups = spec.groups.map((each) => (each.name === group.name ? { ...each, ...revision.group } : each));
  return { ...spec, ...pick(revision.cluster, clusterKeys(group)), groups };
}

/** A Node that registers again has lost its annotations, and its kubelet gives it back its labels. */
export function nodeHashOf({ annotations, labels }: Node): string | undefined {
  return annotations[SETTINGS_ANNOTATION] ?? labels[REVISION_LABEL]?.split('-')[0];
}

/** An image cannot stand in for one of another platform. */
export function platformOf({ instanceTypes: [type = ''], rootDevice = DEFAULTS.rootDevice }: GroupSpec): string {
  return `${architectureOf(type)} ${rootDevice}`;
}

function clusterKeys({ role }: GroupSpec): readonly ClusterKey[] {
  return role === 'control-plane' ? [...OF_CLUSTER, ...OF_CONTROL_PLANE] : OF_CLUSTER;
}

/** A key that is unset is there too, so that it overrides. */
function pick<T, K extends keyof T>(from: T, keys: readonly K[]): Pick<T, K> {
  return Object.fromEntries(keys.map((key) => [key, from[key]])) as Pick<T, K>;
}

export interface Revision {
  /** Its `nodeHash`, a dash, and a hash of all the rest. */
  readonly id: string;
  readonly cluster: Partial<Pick<Spec, ClusterKey>>;
  readonly group: Pick<GroupSpec, (typeof OF_GROUP)[number] | 'digests'>;
}
