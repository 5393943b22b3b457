import type { DatabaseSize, Etcd, Member } from '../../clients/etcd.ts';
import { isUnknown, type Observed, observe } from '../../core/observed.ts';

export interface MemberHealth extends Member {
  readonly isHealthy: boolean;
  readonly isLeader: boolean;
  /** One that answers and is not healthy is cut off from the others. */
  readonly isAnswering: boolean;
  readonly alarms: readonly string[];
  /** Absent when it does not answer. */
  readonly database?: DatabaseSize & { readonly revision: number };
}

/** Reads the member list from any address that has a quorum, and then asks each member for its health. */
export function observeMembers(etcd: Etcd, addresses: readonly string[]): Promise<Observed<MemberHealth[]>> {
  return observe('etcd', async () => {
    if (addresses.length === 0) throw new Error('no control-plane node is running');
    const members = await Promise.any(addresses.map((address) => etcd.members(address))).catch(
      (error: AggregateError) => Promise.reject(error.errors[0]),
    );
    return Promise.all(members.map((member) => withHealth(etcd, member)));
  });
}

async function withHealth(etcd: Etcd, member: Member): Promise<MemberHealth> {
  const status = await observe('etcd', () => etcd.status(member.address));
  if (isUnknown(status) || status.id !== member.id)
    return { ...member, isHealthy: false, isLeader: false, isAnswering: false, alarms: [] };
  const isHealthy = status.leader !== undefined && status.errors.length === 0;
  return {
    ...member,
    isHealthy,
    isLeader: status.leader === member.id,
    isAnswering: true,
    alarms: status.alarms ?? [],
    database: { ...status.database, revision: status.revision },
  };
}

export function isHealthyVoter(member: MemberHealth | undefined): member is MemberHealth {
  return member?.isHealthy === true && !member.isLearner;
}
