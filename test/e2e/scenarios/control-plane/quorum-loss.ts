import { S3 } from '@aws-sdk/client-s3';
import { beforeAll, expect, it } from 'vitest';
import { SNAPSHOT_PREFIX } from '../../../../shared/clients/snapshots/keys.ts';
import { backupsBucket } from '../../support/buckets.ts';
import { memberNames, untilReplaced, untilWriting } from '../../support/control-plane.ts';
import { eventually } from '../../support/lab.ts';
import { isReady } from '../../support/readiness.ts';
import { addWorkers } from '../../support/workers.ts';

const SECRET = 'only the encryption key opens this';

/** Begins and ends with three control-plane nodes. */
export function quorumLoss(lab, day) {
  let before;

  async function pods() {
    const { items } = await lab.get('pods', '-l', 'app=steady');
    return items.map(({ metadata, status }) => ({
      uid: metadata.uid,
      isReady: isReady({ status }),
      containers: status.containerStatuses,
    }));
  }

  /** Returns the recovery, once the cluster has grown back. `damage` gives the files to overwrite, by instance. */
  async function lose(instanceIds, damage) {
    const last = await untilWriting(day.writer);
    const damaged = (await lab.status()).etcdVolumes.filter(({ instanceId }) => instanceId in damage);
    await lab.run('muster', 'pause', '--reason', 'the volumes are damaged before the recovery reads them');
    await lab.ask('kill', { instanceIds });
    await eventually(async () => {
      const { etcdVolumes } = await lab.status();
      for (const { id } of damaged)
        expect(etcdVolumes).toContainEqual(expect.objectContaining({ id, state: 'detached' }));
    });
    for (const { id, instanceId } of damaged)
      await lab.ask('corruptVolume', { volumeId: id, files: damage[instanceId] });
    await lab.run('muster', 'resume');
    await eventually(() => expect(day.writer.writes.at(-1).revision).toBeGreaterThan(last.revision + 1e5));
    const { recovery, etcdVolumes } = await untilReplaced(lab, instanceIds, 3);

    expect(atob((await lab.get('secret', 'steady')).data.value)).toBe(SECRET);
    await eventually(async () => expect(await pods()).toEqual(before));
    return { recovery, etcdVolumes, damaged: damaged.map(({ id }) => id) };
  }

  async function corrupt(id) {
    const s3 = await lab.client(S3);
    const Bucket = await backupsBucket(s3);
    const { Key } = (await s3.listObjectsV2({ Bucket, Prefix: SNAPSHOT_PREFIX })).Contents.find(({ Key }) =>
      Key.includes(id),
    );
    const Body = await (await s3.getObject({ Bucket, Key })).Body.transformToByteArray();
    Body[Body.length >> 1] ^= 1;
    await s3.putObject({ Bucket, Key, Body });
  }

  beforeAll(async () => {
    await lab.run('kubectl', 'create', 'secret', 'generic', 'steady', `--from-literal=value=${SECRET}`);
    await lab.run(
      'kubectl',
      'create',
      'deployment',
      'steady',
      '--image=lab.local/busybox:1',
      '--replicas=2',
      '--',
      'sleep',
      '86400',
    );
    await lab.run('kubectl', 'rollout', 'status', 'deployment/steady');
    before = await pods();
  });

  it("loses no write when two of three are killed and the leader's volume is corrupt", async () => {
    const { etcd } = await lab.settled();
    const [leader, follower] = etcd.toSorted((a, b) => b.isLeader - a.isLeader).map(({ name }) => name);

    const { recovery, damaged } = await lose([leader, follower], { [leader]: 'member/wal/*.wal' });

    expect(recovery).toMatchObject({ epoch: 1, refused: damaged });
    expect(recovery.restored).toEqual({ at: expect.any(String), volumeIds: [expect.any(String), expect.any(String)] });
    expect(await day.writer.lost()).toEqual([]);
  });

  it('is rebuilt from the newest valid snapshot when no volume can be read, and a later worker comes back', async () => {
    const saved = await untilWriting(day.writer);
    const backUp = async () => JSON.parse(await lab.run('muster', 'backup', '--json')).snapshot.id;
    const valid = await backUp();
    const [late] = await addWorkers(lab);
    const status = await lab.settled();
    const newest = await backUp();
    await corrupt(newest);

    const [a, b, c] = memberNames(status);
    const { recovery, etcdVolumes, damaged } = await lose([a, b, c], {
      [a]: undefined,
      [b]: 'member/*',
      [c]: 'member/snap/db',
    });

    expect(recovery).toMatchObject({ epoch: 2, restored: { snapshotId: valid } });
    expect(recovery.refused.toSorted()).toEqual([newest, ...damaged].sort());
    const { from, to } = recovery.restored.mayHaveLost;
    const lost = await day.writer.lost();
    expect(lost).not.toEqual([]);
    expect(lost.filter(({ at }) => at < Date.parse(from) || at > Date.parse(to))).toEqual([]);
    expect(etcdVolumes.flatMap(({ id, state }) => (state === 'kept' ? id : []))).toEqual(
      expect.arrayContaining(damaged),
    );
    expect(lost.filter(({ at }) => at <= saved.at)).toEqual([]);
    expect(isReady(await lab.get('node', late))).toBe(true);
    expect(
      (await lab.try('kubectl', ['get', 'clusterrolebinding', 'kubeadm:node-autoapprove-bootstrap'])).stderr,
    ).toContain('NotFound');
  });
}
