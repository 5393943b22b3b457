/** An instance makes two journeys, in and out. Each has a record while it lasts, and an outcome afterwards. */

import { copyPartition, type Write } from '../clients/table.ts';
import { DAY } from '../clock.ts';
import type { WaitReason } from '../lane/plan.ts';
import type { Role } from '../names.ts';
import type { Versions } from '../spec/versions.ts';
import { type Collection, type CopiedCollection, collection, copiedCollection } from './collection.ts';

export interface Entry {
  readonly at: number;
  readonly text: string;
}

interface Journey {
  readonly instanceId: string;
  readonly role: Role;
  readonly group: string;
  readonly heartbeatAt: number;
  readonly timeline: readonly Entry[];
  /** The end of the last script's output. */
  readonly output?: string;
}

export interface Attempt {
  readonly number: number;
  /** The command that is awaited. */
  readonly commandId?: string;
  /** Set once `prepare` has succeeded: the certificate that secrets are sealed to. */
  readonly recipient?: string;
  /** The public half of the bootstrap token. It is stored before the token exists. */
  readonly tokenId?: string;
  readonly hasRunKubeadm?: boolean;
}

export interface JoinRecord extends Journey {
  readonly kind: 'join';
  readonly attempt: Attempt;
  /** Set when the instance's turn has come. */
  readonly deadline?: number;
  readonly address?: string;
  /** The id of the revision that it got when its turn came, and that one's `nodeHash`. */
  readonly revision?: string;
  readonly nodeHash?: string;
  /** Read only while its group has two images to choose from. */
  readonly imageId?: string;
  /** Its group has a candidate, of which it got nothing. Its failure then halts no rollout. */
  readonly isStable?: boolean;
  /** What `kubeadm-config` named when a control plane's turn came. */
  readonly versions?: Versions;
  /** It starts a cluster, by init or from a snapshot. */
  readonly isInit?: boolean;
  /** Above 1 for an instance that starts again, since its machine refuses the numbers that it has seen. */
  readonly firstAttempt?: number;
  /** Set when its SSM agent was not there in the time of a boot. */
  readonly lateAgent?: 'offline' | 'registered';
  /** How many of its group's joins had failed in a row when its turn came. */
  readonly failuresBefore?: number;
  readonly isKeyRetired?: boolean;
  /** Since when its group has not listed it. */
  readonly absentSince?: number;
  /** Why the launch is being abandoned. */
  readonly failure?: string;
}

export interface Drain {
  readonly startedAt: number;
  readonly deadline: number;
  /** Nothing may be forced, so the deadline does not count. The time starts again when that changes. */
  readonly isPatient?: boolean;
  /** Since when the API has not answered, which does not count against a node that could stay. */
  readonly blindSince?: number;
  /** When EC2 takes the machine back. */
  readonly reclaimAt?: number;
}

export interface Round {
  readonly number: number;
  /** It evicts the pods that were created until then. */
  readonly until: number;
}

export interface LeaveRecord extends Journey {
  readonly kind: 'leave';
  /** When its group was first seen to terminate it. */
  readonly terminatingSince?: number;
  readonly drain?: Drain;
  /** It outlasts a drain that begins again. The first release kept none. */
  readonly round?: Round;
  /** The kinds of wait that its timeline has told of. */
  readonly announced?: readonly WaitReason[];
  /** UIDs of the pods that are deleted without their budget's consent. */
  readonly forced?: readonly string[];
  /** When the last of those was added. */
  readonly forcedAt?: number;
  readonly isDrained?: boolean;
  /** Absent when the drain was skipped. */
  readonly drainedAt?: number;
  readonly areVolumesSettled?: boolean;
  readonly areTargetsSettled?: boolean;
  /** Its pods, volumes and targets are gone or given up on, so it may be terminated. */
  readonly isEmptied?: boolean;
  readonly isReleased?: boolean;
  /** When the Node of its terminated machine was marked as out of service. */
  readonly outOfServiceAt?: number;
  /** Since when EC2 has not known the instance. */
  readonly absentSince?: number;
}

export type JourneyRecord = JoinRecord | LeaveRecord;

export interface Outcome extends Omit<Journey, 'heartbeatAt'> {
  readonly result: 'joined' | 'abandoned' | 'interrupted' | 'left';
  readonly reason?: string;
  readonly at: number;
}

export type Failure = Pick<Outcome, 'instanceId' | 'group' | 'role' | 'reason' | 'at' | 'output'> & {
  readonly launchedAt?: number;
  /** Both as in its join's record. */
  readonly revision?: string;
  readonly isStable?: boolean;
  /** With this one. */
  readonly inARow?: number;
};

const OUTCOME_LIFETIME = 30 * DAY;
const FAILURE_LIFETIME = DAY;
/** As much output as fits in the reason of a creation that fails, whose rollback deletes the table. */
const LAST_WORDS = 400;

export const joins = (role: Role): CopiedCollection<JoinRecord> => copiedCollection(`join#${role}`, 1);
export const leaves = (role: Role): Collection<LeaveRecord> => collection(`leave#${role}`, 1);
export const outcomes = (kind: JourneyRecord['kind']): Collection<Outcome> => collection(`outcome#${kind}`, 1);
export const failures = copiedCollection<Failure>('failure', 1);

export function noted<T extends JourneyRecord>(record: T, at: number, text: string): T {
  return { ...record, timeline: [...record.timeline, { at, text }] };
}

export function saving(record: JourneyRecord): Write {
  const { role, instanceId } = record;
  return record.kind === 'join' ? joins(role).put(instanceId, record) : leaves(role).put(instanceId, record);
}

export function dropping({ kind, role, instanceId }: JourneyRecord): Write {
  return (kind === 'join' ? joins(role) : leaves(role)).remove(instanceId);
}

/** Once a worker is gone, no lane looks for a copy whose item was deleted, and so none would remove it. */
export function droppingCopies({ role, instanceId: id }: LeaveRecord): Write[] {
  const partitions = role === 'worker' ? ['join#worker', 'replacement'] : [];
  return partitions.map((partition) => ({ remove: { partition: copyPartition(partition), id } }));
}

export function closing(record: JourneyRecord, result: Outcome['result'], at: number, reason?: string): Write[] {
  const { instanceId, role, group, timeline, output } = record;
  const summary = { instanceId, role, group, reason, at };
  const writes = [
    dropping(record),
    outcomes(record.kind).put(instanceId, { ...summary, result, timeline, output }, at + OUTCOME_LIFETIME),
  ];
  return result === 'abandoned' && record.kind === 'join'
    ? [...writes, failing(failureOf(record, at, reason))]
    : writes;
}

export function failureOf(record: JoinRecord, at: number, reason?: string): Failure {
  const { instanceId, role, group, revision, isStable, timeline, failuresBefore = 0 } = record;
  const output = record.output?.trim().slice(-LAST_WORDS);
  return {
    instanceId,
    role,
    group,
    reason,
    at,
    inARow: failuresBefore + 1,
    launchedAt: timeline[0]?.at,
    output,
    revision,
    isStable,
  };
}

export function failing(failure: Failure): Write {
  const { at, instanceId } = failure;
  return failures.put(`${new Date(at).toISOString()}#${instanceId}`, failure, at + FAILURE_LIFETIME);
}
