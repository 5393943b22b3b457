/** Compacts and defragments etcd to keep it within its quota. The user only has to delete objects. */
import { act, CLUSTER, combine, dueAt, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { knownOrNone } from '../../../shared/core/observed.ts';
import { isHealthyVoter, type MemberHealth } from '../../../shared/nodes/state/etcd-members.ts';
import {
  describeUsage,
  hasNoSpaceAlarm,
  highestUsage,
  isFull,
  quotaOf,
  USAGE,
  usageOf,
} from '../../../shared/nodes/state/etcd-usage.ts';
import { isStackDeleting } from '../../../shared/nodes/state/plan.ts';
import { isServing } from '../../../shared/store/table/cluster.ts';
import type { Defragmentation } from '../../../shared/store/table/control-plane.ts';
import type { OwnAction } from '../actions.ts';
import { findState } from '../state/records.ts';
import { awaitResume, type ControlPlane, isPaused, joinInProgress } from '../state/world.ts';

const COMPACT_INTERVAL = 30 * SECOND;
/** A member answers nothing while it is defragmented, so each is left alone for this long afterwards. */
const DEFRAGMENT_INTERVAL = { routine: 60 * MINUTE, full: 10 * MINUTE };

export function freeEtcdSpace(world: ControlPlane): Step<OwnAction> {
  if (!isServing(world.init) || isStackDeleting(world)) return undefined;
  if (!isFull(knownOrNone(world.members), world.spec)) return isPaused(world) ? undefined : defragment(world);
  return combine([
    awaitEtcdSpace(world, CLUSTER),
    awaitResume(world, CLUSTER, 'freeing space in etcd') ??
      disarm(world) ??
      compact(world) ??
      defragment(world) ??
      awaitNextCompaction(world),
  ]);
}

/** A join needs writes, and its member gets a copy of the whole database. */
export function awaitEtcdSpace({ members, spec }: ControlPlane, subject: string): Step<never> {
  const known = knownOrNone(members);
  return isFull(known, spec) ? waitFor(subject, 'etcd-full', describeUsage(known, spec)) : undefined;
}

function disarm(world: ControlPlane): Step<OwnAction> {
  const members = knownOrNone(world.members);
  const through = members.find(isHealthyVoter);
  const hasSpace = highestUsage(members, world.spec) < USAGE.disarm && !mayBeDefragmenting(world);
  if (!through || !hasSpace || !hasNoSpaceAlarm(members)) return undefined;
  return act({ kind: 'disarm', subject: CLUSTER, through });
}

/** The API server compacts every five minutes, but begins with a write, which NOSPACE refuses. */
function nextCompaction(world: ControlPlane): { through: MemberHealth; revision: number; at: number } | undefined {
  const members = knownOrNone(world.members);
  const through = members.find(isHealthyVoter);
  const revision = through?.database?.revision ?? 0;
  const last = findState(world, 'compaction');
  if (!through || !hasNoSpaceAlarm(members) || revision <= (last?.revision ?? 0)) return undefined;
  return { through, revision, at: (last?.at ?? 0) + COMPACT_INTERVAL };
}

function compact(world: ControlPlane): Step<OwnAction> {
  const next = nextCompaction(world);
  if (!next || next.at > world.now || mayBeDefragmenting(world)) return undefined;
  return act({ kind: 'compact', subject: CLUSTER, through: next.through, revision: next.revision });
}

function awaitNextCompaction(world: ControlPlane): Step<never> {
  const next = nextCompaction(world);
  return next && next.at > world.now ? dueAt(next.at) : undefined;
}

function defragment(world: ControlPlane): Step<OwnAction> {
  const member = nextToDefragment(world);
  if (!member) return undefined;
  const subject = member.name;
  // A defragmentation would wait for a running snapshot, and block every request meanwhile.
  if (world.isBackupRunning !== false) return dueAt(world.now + 5 * SECOND);
  const to = knownOrNone(world.members).find((other) => other !== member && isHealthyVoter(other));
  if (member.isLeader && to) return act({ kind: 'move-leader', subject, from: member, to });
  return act({ kind: 'defragment', subject, member });
}

/** One at a time, the leader last. While etcd takes writes, only when no member is unhealthy, joining or leaving. */
export function nextToDefragment(world: ControlPlane): MemberHealth | undefined {
  const members = knownOrNone(world.members);
  const isLeaving = ({ name }: MemberHealth): boolean => world.terminations.some(({ id }) => id === name);
  const isStable = members.every((member) => isHealthyVoter(member) && !isLeaving(member)) && !joinInProgress(world);
  if (hasNoSpaceAlarm(members) ? mayBeDefragmenting(world) : !isStable) return undefined;
  return members
    .filter((member) => isHealthyVoter(member) && needsDefragmenting(world, member))
    .sort((a, b) => Number(a.isLeader) - Number(b.isLeader))[0];
}

function needsDefragmenting(world: ControlPlane, member: MemberHealth): boolean {
  const { now, spec, members } = world;
  const usage = usageOf(member, spec);
  const inUse = (member.database?.bytesInUse ?? 0) / quotaOf(member, spec);
  const { at = Number.NEGATIVE_INFINITY, isDone = false } = lastTry(world, member) ?? {};
  if (!isFull(knownOrNone(members), spec)) {
    return usage >= USAGE.defragment && usage - inUse >= 0.1 && now >= at + DEFRAGMENT_INTERVAL.routine;
  }
  if (usage < USAGE.disarm) return false;
  const hasIntervalPassed = now >= at + DEFRAGMENT_INTERVAL.full;
  if (inUse < USAGE.disarm && usage - inUse >= 0.01) return isDone || hasIntervalPassed;
  // Small objects that were deleted leave their pages partly filled, and etcd counts those as in use.
  return hasIntervalPassed && hasNoSpaceAlarm(knownOrNone(members)) && (findState(world, 'compaction')?.at ?? 0) > at;
}

/** etcd goes on with a defragmentation whose caller has given up. */
function mayBeDefragmenting(world: ControlPlane): boolean {
  return knownOrNone(world.members).some((member) => {
    const last = lastTry(world, member);
    return last && !last.isDone && !member.isAnswering && world.now < last.at + DEFRAGMENT_INTERVAL.full;
  });
}

function lastTry(world: ControlPlane, { name }: MemberHealth): Defragmentation['tries'][number] | undefined {
  return findState(world, 'defragmentation')?.tries.find((each) => each.name === name);
}
