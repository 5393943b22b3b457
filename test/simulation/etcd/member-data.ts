/** What etcd's members have on their disks. One disk may lag, and any majority of the voters' has every write. */
import { isInStep } from '../../../lab/light/etcd-membership.ts';
import { type Clock, SECOND } from '../../../shared/core/clock.ts';
import type { Rng } from '../world/rng.ts';
import { type Cluster, etcdContentsOf, type MemberData } from './etcd-contents.ts';

/** Call it once the cluster has its first contents and revision. */
export function trackMemberData(cluster: Cluster, clock: Clock, rng: Rng): void {
  const { etcd, store, held } = cluster;
  let recent = { at: clock.now(), contents: etcdContentsOf(cluster, etcd.revision) };
  /** It lacks the last write at least. */
  let earlier = recent.contents;
  let index = 0;

  store.listen(() => {
    if (clock.now() - recent.at < 5 * SECOND || !etcd.hasQuorum) return;
    earlier = recent.contents;
    recent = { at: clock.now(), contents: etcdContentsOf(cluster, etcd.revision) };
  });

  etcd.onLose = (member) => {
    const { revision, voters, members } = etcd;
    if (etcd.hasQuorum) cluster.lastCommitted = revision;
    const contents = etcdContentsOf(cluster, revision);
    const all = {
      address: member.address,
      voters: voters.map(({ address }) => address),
      members: members.map(({ address }) => address),
      index: ++index,
      log: contents,
      database: contents,
    };
    const others = voters.filter(
      (each) => each !== member && (isInStep(each) || held.get(each.name)?.synced.log.revision === revision),
    );
    const isBehind = others.length > voters.length / 2 && rng.chance(0.5);
    held.set(member.name, { all, synced: { ...all, log: isBehind ? earlier : contents, database: earlier } });
  };
}

export function acknowledgedRevision({ etcd, lastCommitted }: Cluster): number {
  return etcd.hasQuorum ? etcd.revision : (lastCommitted ?? 0);
}

/** A member gets the votes of those whose logs are no longer than its own. */
export function leaderAmong(started: readonly MemberData[]): MemberData | undefined {
  const longestFirst = started.toSorted((a, b) => b.log.revision - a.log.revision || b.index - a.index);
  return longestFirst.find(({ address, voters, log }, place) => {
    const votes = longestFirst
      .slice(place)
      .filter((each) => each.log.source === log.source && voters.includes(each.address));
    return voters.includes(address) && new Set(votes.map((each) => each.address)).size > voters.length / 2;
  });
}
