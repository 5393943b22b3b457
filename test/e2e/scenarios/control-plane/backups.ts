import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { S3 } from '@aws-sdk/client-s3';
import { expect, it } from 'vitest';
import { parseSnapshotKey, snapshotKey } from '../../../../shared/clients/snapshots/keys.ts';
import { snapshotId } from '../../../../shared/clients/snapshots/snapshots.ts';
import { backupsBucket } from '../../support/buckets.ts';

export function backups(lab) {
  const muster = async (...args) => JSON.parse(await lab.run('muster', ...args, '--json'));

  it('stores a snapshot that holds the latest write, and refuses to restore a corrupt copy of it', async () => {
    const note = crypto.randomUUID();
    await lab.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'backed-up' }, data: { note } });

    const { snapshot } = await muster('backup');

    expect((await muster('backup', 'list')).snapshots).toContainEqual(snapshot);
    expect(snapshot.etcdVersion).toMatch(/^3\.\d+\.\d+$/);
    const s3 = await lab.client(S3);
    const Bucket = await backupsBucket(s3);
    const [{ Key, Size }] = (await s3.listObjectsV2({ Bucket, Prefix: `snapshots/v2/${snapshot.id}` })).Contents;
    const marks = parseSnapshotKey(Key, Size);
    const content = gunzipSync(await (await s3.getObject({ Bucket, Key })).Body.transformToByteArray());
    expect(Size).toBeLessThan(content.length / 2);
    expect(marks.databaseBytes).toBeGreaterThan(content.length / 2);
    expect(content.includes(note)).toBe(true);
    expect(createHash('sha256').update(content.subarray(0, -32)).digest()).toEqual(content.subarray(-32));

    const copy = { ...marks, takenAt: marks.takenAt + 1 };
    await s3.putObject({ Bucket, Key: snapshotKey(copy), Body: gzipSync(content.fill(0, 0, 64)) });
    const { code, stderr } = await lab.try('muster', ['restore', snapshotId(copy), '--yes', '--no-wait']);
    await s3.deleteObject({ Bucket, Key: snapshotKey(copy) });

    expect(stderr).toContain(`the valid one before it is ${snapshot.id}`);
    expect(code).toBe(1);
  });

  it('pauses while the API is out of reach, and stays paused through a deploy', async () => {
    await lab.ask('cutFunctions', { api: true });
    await lab.run('muster', 'pause', '--reason', 'an audit');
    await lab.ask('clearFaults', {});
    await lab.lab('deploy', '--config', lab.config({ nodeGroups: { general: { maxSize: 9 } } }));

    const { code, stdout } = await lab.try('muster', ['status']);
    await lab.run('muster', 'resume');
    await lab.lab('deploy');

    expect(stdout).toMatch(/^Paused\n +the whole cluster .* an audit/);
    expect(code).toBe(2);
    expect(await lab.settled()).toMatchObject({ pauses: [], warnings: [expect.stringContaining('end of life')] });
  });
}
