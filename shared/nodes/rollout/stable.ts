/**
 * Each group has a stable revision and image, with which a machine has become a node. What the spec asks for beyond
 * that is a candidate, until a machine has done so with it too.
 */
import type { Node } from '../../clients/kubernetes/types.ts';
import { IMAGE_LABEL, REVISION_LABEL } from '../../core/names.ts';
import type { Observed } from '../../core/observed.ts';
import { changedSettings, fingerprintOf } from '../../spec/revisions/fingerprints.ts';
import { platformOf, type Revision, withRevision } from '../../spec/revisions/revision.ts';
import { type GroupSpec, groupNamed, type Spec } from '../../spec/spec.ts';
import type { Failure } from '../../store/table/lifecycle.ts';
import type { Stable } from '../../store/table/revisions.ts';
import { nodeHashOf } from '../state/cluster-state.ts';
import { kubeletVersion } from './outdated.ts';

export interface Desired {
  readonly spec: Spec;
  readonly group: GroupSpec;
  readonly wanted: Revision;
  /** The image that the stack names. */
  readonly imageId?: string;
}

export interface GroupRevisions extends Desired {
  readonly stored?: Stable;
  /** What is stored, or is about to be. Absent until the group has had a node. */
  readonly stable?: Stable;
  /** Oldest first, since the last deploy or retry. Read only while there is a candidate. */
  readonly failures: readonly Failure[];
  /** The image that the group launches. Read only once it has fallen back. */
  readonly parameter?: Observed<string>;
}

/** Why a machine is being launched. */
export interface LaunchContext {
  readonly isRecovery?: boolean;
  /** No other machine is trying the candidate. */
  readonly mayBeCanary?: boolean;
  /** A rollout has launched it, or its group has no node. */
  readonly isCanaryDue?: boolean;
}

export function chooseRevision(revisions: GroupRevisions, launch: LaunchContext = {}): Revision {
  const { wanted, stable: { revision: stable = wanted } = {} } = revisions;
  if (stable.id === wanted.id) return wanted;
  // The stable one can stop working too, and the candidate may be the fix. So the one that failed last gives way.
  const failure = lastFailure(revisions);
  if (failure ? !failure.isStable : launch.isRecovery) return stable;
  if (replacesNothing(revisions, stable)) return wanted;
  return launch.mayBeCanary && (launch.isCanaryDue || failure) ? wanted : stable;
}

/** Of the candidate revision, or of the stable revision on the stable image. */
function lastFailure({ failures, wanted }: GroupRevisions): Failure | undefined {
  return failures.findLast(({ isStable, revision = wanted.id }) => isStable || revision === wanted.id);
}

/** No rollout will try such a candidate, as with a mirror's address, so every launch does until one fails. */
export function replacesNothing({ spec, group }: Desired, stable: Revision): boolean {
  if (group.role === 'control-plane' && stable.cluster.kubernetesVersion !== spec.kubernetesVersion) return false;
  if (stable.group.nodeHash === group.nodeHash) return true;
  const earlier = withRevision(spec, group, stable);
  const fingerprint = fingerprintOf(earlier, groupNamed(earlier, group.name) ?? group);
  return changedSettings(fingerprint, spec, group, 'nodeHash').length === 0;
}

/** A launch template cannot differ between a canary and other launches, so an image gives way only once it has failed. */
export function fallbackImage({ group, imageId, stable, failures }: GroupRevisions): string | undefined {
  const hasFailed = hasCandidateImage({ imageId, stable }) && failures.some(({ isStable }) => !isStable);
  return hasFailed && stable?.platform === platformOf(group) ? stable.imageId : undefined;
}

export function hasCandidateImage({ imageId, stable }: Pick<GroupRevisions, 'imageId' | 'stable'>): boolean {
  return imageId !== undefined && stable?.imageId !== undefined && stable.imageId !== imageId;
}

/** `joined` are the Nodes of the machines whose join has succeeded. `firstImage` is for a group that has none stored. */
export function nextStable(
  desired: Desired,
  stored: Stable | undefined,
  joined: readonly Node[],
  firstImage?: string,
): Stable | undefined {
  // A control plane joins without being Ready, which counts while there is nothing better to fall back to.
  const sound = stored ? joined.filter(({ isReady }) => isReady) : joined;
  const revision = sound.some((node) => proves(desired, stored, node)) ? desired.wanted : stored?.revision;
  if (!revision) return undefined;
  const isImageProven = desired.imageId && sound.some(({ labels }) => labels[IMAGE_LABEL] === desired.imageId);
  const imageId = isImageProven ? desired.imageId : (stored?.imageId ?? firstImage);
  const platform = isImageProven || !stored?.platform ? platformOf(desired.group) : stored.platform;
  return { ...stored, group: desired.group.name, revision, imageId, platform };
}

function proves(desired: Desired, stored: Stable | undefined, node: Node): boolean {
  const { spec, group, wanted } = desired;
  if (nodeHashOf(node) !== group.nodeHash || kubeletVersion(node) !== spec.kubernetesVersion) return false;
  const id = node.labels[REVISION_LABEL];
  // A node from before revisions shows only the settings that would replace it.
  return id === undefined ? !stored || !replacesNothing(desired, stored.revision) : id === wanted.id;
}
