/** The rules that keep etcd's quorum. */
import { act, CLUSTER, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { INSTANCE_ID_PATTERN } from '../../../shared/core/names.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import { isHealthyVoter, type MemberHealth } from '../../../shared/nodes/state/etcd-members.ts';
import { isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import { isServing } from '../../../shared/store/table/cluster.ts';
import type { OwnAction } from '../actions.ts';
import { CERTIFICATE_LIFETIME } from '../kubeadm/files.ts';
import { isShuttingDown, shutDownApiServer } from '../lifecycle/api-shutdown.ts';
import { findState, recordedVoters, saveState } from '../state/records.ts';
import { awaitResume, type ControlPlane, instanceOf, joinInProgress } from '../state/world.ts';
import { versionsOf } from '../upgrade/versions.ts';
import { volumeOf } from '../volumes/members.ts';

export function votersOf({ members }: ControlPlane): MemberHealth[] {
  return knownOrNone(members).filter((member) => !member.isLearner);
}

export function votingSince(world: ControlPlane, name: string): number {
  return recordedVoters(world).find((voter) => voter.name === name)?.since ?? world.now;
}

function knownExpiry(world: ControlPlane, name: string): number | undefined {
  return world.expiries.get(name) ?? recordedVoters(world).find((voter) => voter.name === name)?.expiresAt;
}

/** Until a node's certificates have been read, they are assumed to date from when it became a voter. */
export function certificateExpiry(world: ControlPlane, name: string): number {
  return knownExpiry(world, name) ?? votingSince(world, name) + CERTIFICATE_LIFETIME;
}

/** Runs before any other change, because a lost quorum is detected from this record when no member answers. */
export function recordVoters(world: ControlPlane): Step<OwnAction> {
  if (!isServing(world.init) || isUnknown(world.members)) return undefined;
  const names = votersOf(world)
    .map(({ name }) => name)
    .sort();
  const recorded = findState(world, 'voters');
  const complete = recorded?.voters.flatMap(({ name, versions, volume }) =>
    versions && (volume || !volumeOf(world, name)) ? name : [],
  );
  if (recorded && world.expiries.size === 0 && String(complete) === String(names)) return undefined;
  const voters = names.map((name) => ({
    name,
    since: votingSince(world, name),
    versions: versionsOf(world, name),
    expiresAt: knownExpiry(world, name),
    volume: volumeOf(world, name),
  }));
  return saveState({ about: 'voters', voters });
}

/** The voters are still as recorded, so the removal that was sent did not happen. */
export function clearPendingRemoval(world: ControlPlane): Step<OwnAction> {
  const recorded = findState(world, 'voters');
  if (!recorded?.removing || !isServing(world.init) || isUnknown(world.members)) return undefined;
  return saveState({ ...recorded, removing: undefined });
}

/** The quorum rule: the remaining members must have a quorum, and an API server through which a node can join. */
export function hasQuorumWithout(world: ControlPlane, member: MemberHealth): boolean {
  const others = votersOf(world).filter((other) => other.id !== member.id);
  const healthy = others.filter(isHealthyVoter);
  return healthy.length > others.length / 2 && healthy.some(({ name }) => !isShuttingDown(world, name));
}

export function awaitQuorumWithout(world: ControlPlane, subject: string, member: MemberHealth): Step<never> {
  if (hasQuorumWithout(world, member)) return undefined;
  const isLast = votersOf(world).every((other) => other.id === member.id);
  if (isLast) return waitFor(subject, 'last-voter', 'it is the last etcd voter, and stays until another has joined');
  return waitFor(subject, 'etcd-unhealthy', 'the other etcd members could not make a quorum without it');
}

export function removeMember(world: ControlPlane, subject: string, member: MemberHealth): Plan<OwnAction> {
  const held = awaitQuorumWithout(world, subject, member);
  const through = nextLeader(world, member);
  if (held || !through) return held ?? waitFor(subject, 'etcd-unhealthy', 'no other etcd member is healthy');
  if (member.isLeader) return act({ kind: 'move-leader', subject, from: member, to: through });
  return shutDownApiServer(world, member) ?? act({ kind: 'remove-member', subject, member, through });
}

/** Prefers the newest voter that stays, so that the leadership moves only once however many members leave. */
function nextLeader(world: ControlPlane, member: MemberHealth): MemberHealth | undefined {
  const isLeaving = ({ name }: MemberHealth): number => {
    const instance = instanceOf(world, name);
    return Number(!instance || isTerminating(instance));
  };
  return votersOf(world)
    .filter((other) => other.id !== member.id && other.isHealthy)
    .sort((a, b) => isLeaving(a) - isLeaving(b) || votingSince(world, b.name) - votingSince(world, a.name))[0];
}

/** An interrupted join leaves a member that never started, and so has no name. A join in progress looks the same. */
export function removeUnknownMember(world: ControlPlane): Step<OwnAction> {
  if (!isServing(world.init) || joinInProgress(world)) return undefined;
  const stray = knownOrNone(world.members).find(({ name }) => !INSTANCE_ID_PATTERN.test(name));
  if (!stray) return undefined;
  const what = `removing the stray ${describeMember(stray)}`;
  return awaitResume(world, CLUSTER, what) ?? removeMember(world, CLUSTER, stray);
}

export function describeMember({ name, address }: MemberHealth): string {
  return `etcd member ${name || `at ${address}`}`;
}
