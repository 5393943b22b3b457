/** What the control-plane lane relies on in etcd. The in-memory one and the real one must both pass. */
import { expect, it } from 'vitest';
import type { Etcd } from '../../../shared/clients/etcd.ts';
import type { Eventually } from './eventually.ts';

export interface EtcdUnderTest {
  readonly etcd: Etcd;
  /** Of three healthy voters. */
  readonly addresses: readonly [string, string, string];
  /** As `etcdctl member add --learner --peer-urls https://ADDRESS:2380`. Nothing ever connects to the address. */
  addLearner(address: string): Promise<unknown>;
  readonly eventually: Eventually;
}

const [LEARNER, SECOND_LEARNER] = ['127.0.0.201', '127.0.0.202'];

/** Declares the tests. They move the leader, and leave the membership as it was. */
export function etcdContract(subject: () => EtcdUnderTest | Promise<EtcdUnderTest>): void {
  it('lists the same named voters at every member, with ids as text', async () => {
    const { etcd, addresses } = await subject();
    for (const address of addresses) {
      const members = await etcd.members(address);
      expect(members.map((member) => member.address).sort()).toEqual([...addresses].sort());
      for (const member of members) {
        expect(member).toMatchObject({ id: expect.stringMatching(/^\d+$/), name: expect.stringMatching(/^i-/) });
        expect(member.isLearner).toBe(false);
      }
      const own = members.find((member) => member.address === address);
      expect(await etcd.status(address)).toEqual({
        id: own?.id,
        leader: expect.any(String),
        errors: [],
        alarms: [],
        revision: expect.any(Number),
        version: expect.stringMatching(/^3\.\d+\.\d+$/),
        database: expect.objectContaining({ bytes: expect.any(Number), bytesInUse: expect.any(Number) }),
      });
      expect(await etcd.membersKnownTo(address)).toEqual(members);
    }
  });

  it('moves the leadership only when the leader itself is asked', async () => {
    const { etcd, addresses, eventually } = await subject();
    const members = await etcd.members(addresses[0]);
    const { leader } = await etcd.status(addresses[0]);
    const [heir, bystander] = members.filter(({ id }) => id !== leader);
    await expect(etcd.moveLeader(bystander?.address ?? '', heir?.id ?? '')).rejects.toThrow(/not leader/);
    await etcd.moveLeader(members.find(({ id }) => id === leader)?.address ?? '', heir?.id ?? '');
    await eventually(async () => expect((await etcd.status(addresses[0])).leader).toBe(heir?.id));
  });

  it('takes one learner at a time, which has no name until it starts, and removes it once', async () => {
    const { etcd, addresses, addLearner, eventually } = await subject();
    const [through] = addresses;
    await eventually(() => addLearner(LEARNER));
    const learner = (await etcd.members(through)).find(({ address }) => address === LEARNER);
    expect(learner).toMatchObject({ name: '', isLearner: true });
    await expect(addLearner(SECOND_LEARNER)).rejects.toThrow();

    await etcd.removeMember(through, learner?.id ?? '');
    expect(await etcd.members(through)).toHaveLength(3);
    await expect(etcd.removeMember(through, learner?.id ?? '')).rejects.toThrow(/member not found/);
  });
}
