/** One etcd cluster's membership, with the refusals of etcd's strict reconfiguration check. */
import type { Etcd, Member } from '../../shared/clients/etcd.ts';
import { type Clock, SECOND, sleep } from '../../shared/core/clock.ts';

interface MemoryMember {
  readonly id: string;
  readonly address: string;
  name: string;
  isLearner: boolean;
  /** Absent while its process is not running. */
  startedAt?: number;
  /** It has just started, and answers no client until it has been part of a quorum. */
  awaitsQuorum?: boolean;
  /** It reaches no other member, though clients reach it. */
  isCutOff?: boolean;
  /** The most that its database has held since it was last defragmented. */
  fileBytes?: number;
  isDefragmenting?: boolean;
}

export const ETCD_VERSION = '3.5.16';
const QUOTA = 4 * 2 ** 30;
const DEFRAGMENTATION = 5 * SECOND;
const ELECTION = 1.5 * SECOND;
/** etcd counts a peer as active only once it has been connected for this long. */
const HEALTH_INTERVAL = 5 * SECOND;

export const isRunning = (member: MemoryMember): boolean => member.startedAt !== undefined;

const isConnected = (member: MemoryMember): boolean => isRunning(member) && !member.isCutOff;

export const isInStep = (member: MemoryMember): boolean => isConnected(member) && !member.awaitsQuorum;

export class EtcdCluster {
  members: MemoryMember[] = [];
  alarms: string[] = [];
  revision = 1;
  /** Of the objects that exist, and of those that were deleted and are not compacted yet. */
  bytes = { live: 0, history: 0 };
  /** Called just before a member that has every write stops getting them. */
  onLose?: (member: MemoryMember) => void;
  #leader?: MemoryMember;
  #leaderlessUntil = 0;
  readonly #clock: Clock;
  readonly #newId: () => string;

  constructor(clock: Clock, newId: () => string, firstNode: { name: string; address: string }) {
    this.#clock = clock;
    this.#newId = newId;
    this.members.push({ ...firstNode, id: newId(), isLearner: false, startedAt: clock.now() });
  }

  get voters(): MemoryMember[] {
    return this.members.filter((member) => !member.isLearner);
  }

  get hasQuorum(): boolean {
    const { voters } = this;
    return voters.filter(isConnected).length > voters.length / 2;
  }

  get leader(): MemoryMember | undefined {
    if (!this.hasQuorum || this.#clock.now() < this.#leaderlessUntil) return undefined;
    this.#leader ??= this.voters.find(isConnected);
    return this.#leader;
  }

  at(address: string): MemoryMember | undefined {
    return this.members.find((member) => member.address === address);
  }

  /** Whether the member at this address can serve a linearizable request. */
  serves(address: string): boolean {
    const member = this.at(address);
    return member !== undefined && isConnected(member) && !member.isLearner && this.leader !== undefined;
  }

  addLearner(address: string): void {
    if (this.at(address)) return;
    if (this.members.some((member) => member.isLearner)) throw refusal('too many learner members in cluster');
    if (!this.leader || !this.voters.every((voter) => this.#isActive(voter))) throw refusal('unhealthy cluster');
    this.members.push({
      id: this.#newId(),
      name: '',
      address,
      isLearner: true,
      fileBytes: this.fileBytesOf(this.leader),
    });
  }

  start(address: string, name: string): void {
    const member = this.#require(address);
    const hadQuorum = this.hasQuorum;
    Object.assign(member, { name, startedAt: this.#clock.now(), awaitsQuorum: true });
    if (!this.hasQuorum) return;
    if (!hadQuorum) this.#leaderlessUntil = this.#clock.now() + ELECTION;
    for (const each of this.members) each.awaitsQuorum = false;
  }

  promote(address: string): void {
    const member = this.#require(address);
    if (!this.leader || !isRunning(member)) throw refusal('can only promote a learner member which is in sync');
    member.isLearner = false;
  }

  stop(address: string): void {
    const member = this.at(address);
    if (!member) return;
    this.#lose(member);
    member.startedAt = undefined;
  }

  setCutOff(member: MemoryMember, isCutOff: boolean): void {
    if (isCutOff) this.#lose(member);
    member.isCutOff = isCutOff;
    if (this.hasQuorum) for (const each of this.members) each.awaitsQuorum = false;
  }

  #lose(member: MemoryMember): void {
    if (isInStep(member)) this.onLose?.(member);
    if (member === this.leader) this.#leaderlessUntil = this.#clock.now() + ELECTION;
    if (member === this.#leader) this.#leader = undefined;
  }

  remove(id: string): void {
    const member = this.members.find((each) => each.id === id);
    if (!member) throw refusal('member not found');
    const others = this.voters.filter((voter) => voter !== member);
    const isSafe = others.filter((voter) => this.#isActive(voter)).length > others.length / 2;
    if (!member.isLearner && isConnected(member) && !isSafe) throw refusal('unhealthy cluster');
    this.stop(member.address);
    this.members = this.members.filter((each) => each !== member);
  }

  moveLeader(from: string, toId: string): void {
    if (this.leader?.address !== from) throw refusal('not leader');
    const to = this.voters.find((voter) => voter.id === toId);
    if (!to || !isConnected(to)) throw refusal('bad leader transferee');
    this.#leader = to;
  }

  /** Writes objects until the database takes this share of the default quota. */
  fill(share: number): void {
    this.bytes.live = Math.max(share * QUOTA - this.bytes.history, 0);
    if (this.hasQuorum) this.revision++;
    for (const member of this.members) member.fileBytes = this.fileBytesOf(member);
    if (share >= 1 && !this.alarms.includes('NOSPACE')) this.alarms.push('NOSPACE');
  }

  /** Deletes that share of the objects. The API server compacts them away, unless its writes are refused. */
  deleteObjects(share: number): void {
    const { live, history } = this.bytes;
    this.bytes = { live: live * (1 - share), history: this.alarms.length > 0 ? history + live * share : 0 };
    if (this.hasQuorum) this.revision++;
  }

  fileBytesOf({ fileBytes = 0 }: MemoryMember): number {
    return Math.max(fileBytes, this.bytes.live + this.bytes.history);
  }

  async defragment(member: MemoryMember): Promise<void> {
    member.isDefragmenting = true;
    await sleep(this.#clock, DEFRAGMENTATION);
    Object.assign(member, { isDefragmenting: false, fileBytes: this.bytes.live + this.bytes.history });
  }

  #isActive({ startedAt, isCutOff }: MemoryMember): boolean {
    return !isCutOff && startedAt !== undefined && this.#clock.now() - startedAt >= HEALTH_INTERVAL;
  }

  #require(address: string): MemoryMember {
    const member = this.at(address);
    if (!member) throw refusal('member not found');
    return member;
  }
}

function refusal(text: string): Error {
  return new Error(`etcdserver: ${text}`);
}

function listed({ members }: EtcdCluster): Member[] {
  return members.map(({ id, name, address, isLearner }) => ({ id, name, address, isLearner }));
}

/** The adapter, over whichever cluster has a member at each address. */
export function memoryEtcd(clusterAt: (address: string) => EtcdCluster | undefined): Etcd {
  function reach(address: string): { cluster: EtcdCluster; member: MemoryMember } {
    const cluster = clusterAt(address);
    const member = cluster?.at(address);
    if (!cluster || !member || !isRunning(member)) throw new Error(`connect ECONNREFUSED ${address}:2379`);
    if (member.awaitsQuorum || member.isDefragmenting) throw new Error(`${address}:2379 did not answer in time`);
    return { cluster, member };
  }

  function voting(address: string): EtcdCluster {
    const { cluster, member } = reach(address);
    if (member.isLearner) throw refusal('rpc not supported for learner');
    return cluster;
  }

  function serving(address: string): EtcdCluster {
    const cluster = voting(address);
    if (!cluster.serves(address)) throw refusal('no leader');
    return cluster;
  }

  return {
    members: async (address) => listed(serving(address)),
    membersKnownTo: async (address) => listed(voting(address)),
    async status(address) {
      const { cluster, member } = reach(address);
      const leader = member.isCutOff ? undefined : cluster.leader?.id;
      const errors = leader ? [] : ['etcdserver: no leader'];
      return {
        id: member.id,
        leader,
        errors,
        alarms: [...cluster.alarms],
        revision: cluster.revision,
        version: ETCD_VERSION,
        database: { bytes: cluster.fileBytesOf(member), bytesInUse: cluster.bytes.live + cluster.bytes.history },
      };
    },
    removeMember: async (address, id) => serving(address).remove(id),
    moveLeader: async (address, toId) => serving(address).moveLeader(address, toId),
    async compact(address) {
      serving(address).bytes.history = 0;
    },
    async defragment(address) {
      const { cluster, member } = reach(address);
      await cluster.defragment(member);
    },
    async disarm(address) {
      const cluster = serving(address);
      cluster.alarms = cluster.alarms.filter((alarm) => alarm !== 'NOSPACE');
    },
  };
}
