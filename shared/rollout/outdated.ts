/** Whether a node is what its group's settings would make today. */
import type { Instance } from '../clients/auto-scaling.ts';
import type { Machine } from '../clients/ec2.ts';
import type { Node } from '../clients/kubernetes.ts';
import { formatDuration } from '../duration.ts';
import { missingNoExecute } from '../fleet/marks.ts';
import { SETTINGS_ANNOTATION } from '../names.ts';
import { isUnknown, type Observed } from '../observed.ts';
import type { InitRecord } from '../records/cluster.ts';
import type { RollRequest } from '../records/requests.ts';
import type { GroupSpec, Spec } from '../spec/spec.ts';
import { targetVersions } from '../spec/versions.ts';

export interface Wanted {
  readonly now: number;
  readonly spec: Spec;
  readonly init?: InitRecord;
  readonly rolls: readonly RollRequest[];
}

export interface Candidate {
  readonly instance: Instance;
  /** Its own Node. */
  readonly node?: Node;
  /** It need not be read for an instance that has its group's latest launch template. */
  readonly machine: Observed<Machine | undefined>;
}

/** Undefined when it is current, and when too little is known to say that it is not. */
export function whyOutdated(wanted: Wanted, candidate: Candidate): string | undefined {
  return differenceFromSpec(wanted, candidate) ?? rolled(wanted, candidate) ?? aged(wanted, candidate);
}

export function isCurrent(wanted: Wanted, candidate: Candidate): boolean {
  return isFullyKnown(candidate) && whyOutdated(wanted, candidate) === undefined;
}

export function isFullyKnown({ instance, node, machine }: Candidate): boolean {
  return node !== undefined && (instance.hasLatestTemplate || (machine !== undefined && !isUnknown(machine)));
}

export function differenceFromSpec(wanted: Wanted, { instance, node, machine }: Candidate): string | undefined {
  const group = settingsOf(wanted, instance);
  if (!group || !node) return undefined;
  const { kubernetesVersion } = targetVersions(wanted.spec, wanted.init);
  // An image's own build of the kubelet may add to the version.
  const running = /^\d+\.\d+\.\d+/.exec(node.version)?.[0] ?? kubernetesVersion;
  if (running !== kubernetesVersion) return `it runs Kubernetes ${running}, not ${kubernetesVersion}`;
  const { machineHash = group.machineHash } = (isUnknown(machine) ? undefined : machine) ?? {};
  if (machineHash !== group.machineHash) return 'its image or machine settings have changed';
  const nodeHash = node.annotations[SETTINGS_ANNOTATION] ?? group.nodeHash;
  return nodeHash === group.nodeHash ? untainted(group, node) : 'its node settings have changed';
}

/** Where no pod stands in the way, the taint is put on the running node before its turn comes. */
function untainted(group: GroupSpec, node: Node): string | undefined {
  const [taint] = missingNoExecute(group, node);
  return taint && `it lacks the NoExecute taint ${taint.key}, which a running node gets only if its pods tolerate it`;
}

function rolled({ rolls }: Wanted, { instance, node }: Candidate): string | undefined {
  const at = rolls.find(({ group }) => group === instance.group)?.at;
  return node && at !== undefined && node.createdAt <= at ? '"muster roll" asked for it' : undefined;
}

function aged(wanted: Wanted, { instance, node }: Candidate): string | undefined {
  const limit = settingsOf(wanted, instance)?.maxNodeAge;
  if (!node || limit === undefined || wanted.now < node.createdAt + limit) return undefined;
  return `it is older than maxNodeAge (${formatDuration(limit)})`;
}

/** A group that has been removed is emptied, and not rolled. */
function settingsOf({ spec }: Wanted, instance: Instance): GroupSpec | undefined {
  return spec.groups.find(({ name }) => name === instance.group);
}
