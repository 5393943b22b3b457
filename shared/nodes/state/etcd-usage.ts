/** How much of its quota etcd's database takes. */
import { etcdQuota } from '../../spec/etcd-quota.ts';
import type { Spec } from '../../spec/spec.ts';
import type { MemberHealth } from './etcd-members.ts';

/** Thresholds, as fractions of the quota. */
export const USAGE = {
  /** From here, Muster defragments a member that would gain by it. */
  defragment: 0.75,
  /** From here, the status warns and the alarm EtcdFilling is raised. */
  warn: 0.8,
  /** Below this, Muster clears NOSPACE. */
  disarm: 0.95,
  /** From here, a new member would raise NOSPACE. */
  full: 0.99,
} as const;

/** A member may have been started with a lower quota than the spec's, or with a higher one by a restore. */
export function quotaOf({ database }: MemberHealth, spec: Spec): number {
  return Math.min(etcdQuota(spec), database?.quota ?? Number.POSITIVE_INFINITY);
}

/** etcd counts the whole file against the quota, free pages included. 0 for a member that does not answer. */
export function usageOf(member: MemberHealth, spec: Spec): number {
  return (member.database?.bytes ?? 0) / quotaOf(member, spec);
}

export function highestUsage(members: readonly MemberHealth[], spec: Spec): number {
  return Math.max(0, ...members.map((member) => usageOf(member, spec)));
}

export function hasNoSpaceAlarm(members: readonly MemberHealth[]): boolean {
  return members.some(({ alarms }) => alarms.includes('NOSPACE'));
}

export function isFull(members: readonly MemberHealth[], spec: Spec): boolean {
  return hasNoSpaceAlarm(members) || highestUsage(members, spec) >= USAGE.full;
}

export function describeUsage(members: readonly MemberHealth[], spec: Spec): string {
  const usage = Math.floor(100 * highestUsage(members, spec));
  return `etcd's database is at ${usage}% of its quota: delete objects that you do not need, and Muster frees their space`;
}
