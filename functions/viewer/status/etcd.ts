import type { MemberStatus } from '../../../shared/api/viewer.ts';
import { knownOrNone } from '../../../shared/core/observed.ts';
import type { MemberHealth } from '../../../shared/nodes/state/etcd-members.ts';
import { describeUsage, highestUsage, quotaOf, USAGE } from '../../../shared/nodes/state/etcd-usage.ts';
import type { Spec } from '../../../shared/spec/spec.ts';
import type { ClusterView } from '../observe.ts';

export function memberStatus(member: MemberHealth, spec: Spec): MemberStatus {
  const { name, address, isLearner, isLeader, isHealthy, database: size } = member;
  const database = size && { bytes: size.bytes, bytesInUse: size.bytesInUse, quota: quotaOf(member, spec) };
  return { name, address, isLearner, isLeader, isHealthy, database };
}

export function etcdQuotaWarnings({ members, spec }: ClusterView): string[] {
  const known = knownOrNone(members);
  return highestUsage(known, spec) >= USAGE.warn ? [describeUsage(known, spec)] : [];
}
