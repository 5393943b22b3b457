/** A cluster whose etcd is filled to its quota, which is set low so that this takes seconds. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { S3 } from '@aws-sdk/client-s3';
import { beforeAll, beforeEach, expect, it } from 'vitest';
import { backupsBucket } from '../support/buckets.ts';
import { memberNames } from '../support/control-plane.ts';
import { eventually, useLab } from '../support/lab.ts';
import { deleteStack } from '../support/stacks.ts';

const QUOTA = 64 * 2 ** 20;
const lab = useLab('test-full-etcd');

beforeAll(async () => {
  await lab.tryLab('down', '--force');
  const folder = mkdtempSync(join(tmpdir(), 'muster-'));
  const settings = {
    controlPlane: { size: 1 },
    nodeGroups: { general: { minSize: 0 } },
    etcd: { extraArgs: { 'quota-backend-bytes': QUOTA } },
  };
  await lab.lab('up', '--config', lab.config(settings, folder)).finally(() => rmSync(folder, { recursive: true }));
});

beforeEach(() => lab.showJournalOnFailure());

/** The pause keeps Muster from freeing space by compaction and defragmentation. */
async function fill() {
  const ballast = () => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { generateName: 'ballast-', labels: { ballast: '' } },
    data: { text: 'x'.repeat(500_000) },
  });
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: Array.from({ length: 130 }, ballast) });
  await lab.run('muster', 'pause', '--reason', 'filling etcd');
  expect((await lab.try('kubectl', ['create', '-f', '-'], list)).stderr).toContain('database space exceeded');
  expect((await lab.status()).problems.join()).toContain('NOSPACE');
}

const write = (name) => lab.run('kubectl', 'create', 'configmap', name);

it('takes writes again once objects are deleted', async () => {
  await fill();
  expect((await lab.status()).warnings.join()).toContain('of its quota: delete objects');

  await lab.run('kubectl', 'delete', '--raw', '/api/v1/namespaces/default/configmaps?labelSelector=ballast');
  await lab.run('muster', 'resume');

  await eventually(() => write('after-deleting'));
  expect((await lab.status()).etcd[0].database.bytes).toBeLessThan(QUOTA / 2);
});

it('is restored unattended from a snapshot that was taken under NOSPACE', async () => {
  await fill();
  const { snapshot } = JSON.parse(await lab.run('muster', 'backup', '--json'));

  await lab.ask('kill', { instanceIds: memberNames(await lab.status()) });
  await lab.run('muster', 'resume');

  await eventually(async () => expect((await lab.status()).recovery?.restored?.snapshotId).toBe(snapshot.id));
  await eventually(() => write('after-restoring'));
  await lab.get('configmap', 'after-deleting');
  expect((await lab.status()).failures).toEqual([]);
});

it('is halted and saved for a restore when its disk is full', async () => {
  const [id] = memberNames(await lab.status());
  await eventually(async () => expect((await lab.explain(id)).state).toBe('joined'));
  await write('in-no-snapshot');
  // The machines share the host's disk, so only the folders that a script could write to are made full.
  await lab.onMachine(
    id,
    `cp -a /var/lib/muster /run/kept
    for folder in /var/lib/muster /tmp; do mount -t tmpfs -o size=1m full $folder; done
    cp -a /run/kept/. /var/lib/muster
    for folder in /var/lib/muster /tmp; do ! cat /dev/zero >$folder/ballast; done`,
  );

  await lab.run('muster', 'restore', 'freshest', '--yes');

  await eventually(() => lab.get('configmap', 'in-no-snapshot'));
  expect(memberNames(await lab.status())).not.toContain(id);
});

it('has the audit log of that machine in the bucket once it has left', async () => {
  const s3 = await lab.client(S3);
  const Bucket = await backupsBucket(s3);

  const Key = await eventually(async () => (await s3.listObjectsV2({ Bucket, Prefix: 'audit/' })).Contents[0].Key);

  const { Body } = await s3.getObject({ Bucket, Key });
  expect(gunzipSync(await Body.transformToByteArray()).includes('"name":"in-no-snapshot"')).toBe(true);
});

it('keeps its last write when the stack is deleted', async () => {
  const s3 = await lab.client(S3);
  const Bucket = await backupsBucket(s3);
  const read = async (Key) => Buffer.from(await (await s3.getObject({ Bucket, Key })).Body.transformToByteArray());
  await write('the-last-write');

  await deleteStack(lab, 'muster-demo');

  const { newestSnapshot, snapshotFailure } = JSON.parse(await read('teardown.json'));
  const { Contents } = await s3.listObjectsV2({ Bucket, Prefix: `snapshots/v1/${newestSnapshot.id}` });
  expect((await read(Contents[0].Key)).includes('the-last-write')).toBe(true);
  expect(snapshotFailure).toBeUndefined();
});
