import type { Member } from '../../../shared/clients/etcd.ts';
import { putState } from '../../../shared/store/table/control-plane.ts';
import type { Context } from '../clients.ts';
import { findState } from '../state/records.ts';
import { type ControlPlane, memberOf } from '../state/world.ts';

export async function compact({ etcd, clock, save }: Context, through: Member, revision: number): Promise<void> {
  await etcd.compact(through.address, revision);
  await save(putState({ about: 'compaction', revision, at: clock.now() }));
}

/** The attempt is recorded first, so that one that fails or crashes its member is not repeated at once. */
export async function defragment({ etcd, clock, save }: Context, world: ControlPlane, member: Member): Promise<void> {
  const { name } = member;
  const { tries = [] } = findState(world, 'defragmentation') ?? {};
  const others = tries.filter((each) => each.name !== name && memberOf(world, each.name));
  const record = (isDone: boolean): Promise<void> =>
    save(putState({ about: 'defragmentation', tries: [...others, { name, at: clock.now(), isDone }] }));
  await record(false);
  await etcd.defragment(member.address);
  await record(true);
}
