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

  /** Returns the recovery, once the cluster has grown back. */
  async function lose(instanceIds) {
    const last = await untilWriting(day.writer);
    const lostAt = Date.now();
    await lab.ask('kill', { instanceIds });
    const first = await eventually(() => {
      const write = day.writer.writes.find(({ revision }) => revision > last.revision + 1e5);
      expect(write, 'a write at a bumped revision').toBeDefined();
      return write;
    });
    console.log(
      `${instanceIds.length} of 3 killed: the API took a write again after ${Math.round((first.at - lostAt) / 1000)} s`,
    );
    const { recovery } = await untilReplaced(lab, instanceIds, 3);

    expect(atob((await lab.get('secret', 'steady')).data.value)).toBe(SECRET);
    await eventually(async () => expect(await pods()).toEqual(before));
    return { recovery, last };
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

  it('is rebuilt from the survivor when two of three are killed', async () => {
    const { etcd } = await lab.settled();
    // The leader has every write that was acknowledged.
    const { recovery } = await lose(etcd.filter(({ isLeader }) => !isLeader).map(({ name }) => name));

    expect(recovery).toMatchObject({ epoch: 1, refused: [] });
    expect(await day.writer.lost()).toEqual([]);
  });

  it('is rebuilt from the newest valid snapshot when all three are killed, and a later worker comes back', async () => {
    const saved = await untilWriting(day.writer);
    const backUp = async () => JSON.parse(await lab.run('muster', 'backup', '--json')).snapshot.id;
    const valid = await backUp();
    const [late] = await addWorkers(lab);
    const status = await lab.settled();
    const newest = await backUp();
    await corrupt(newest);

    const { recovery } = await lose(memberNames(status));

    expect(recovery).toMatchObject({ epoch: 2, restored: { snapshotId: valid }, refused: [newest] });
    expect((await day.writer.lost()).filter(({ at }) => at <= saved.at)).toEqual([]);
    expect(isReady(await lab.get('node', late))).toBe(true);
    expect(
      (await lab.try('kubectl', ['get', 'clusterrolebinding', 'kubeadm:node-autoapprove-bootstrap'])).stderr,
    ).toContain('NotFound');
  });
}
