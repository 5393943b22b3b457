/** The two ways from an object to a plain snapshot: a machine's script, and the manual's command. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, it } from 'vitest';
import { contained } from '../../../lab/containment.ts';
import { ensureTool } from '../../../lab/tools/toolchain.ts';
import { clientPool } from '../../../shared/clients/aws/aws.ts';
import { connectSnapshots } from '../../../shared/clients/snapshots/bucket.ts';
import { parseSnapshotKey, snapshotKey } from '../../../shared/clients/snapshots/keys.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { MINUTE, systemClock } from '../../../shared/core/clock.ts';
import { fixture } from '../../fixtures/read.ts';
import { loopbackS3 } from './loopback-s3.ts';

const root = mkdtempSync(join(tmpdir(), 'muster-download-'));
const s3 = await loopbackS3(root);
const aws = { client: clientPool({ endpoint: s3.endpoint }), withTimeout: timeoutsOn(systemClock) };
const bucket = connectSnapshots(aws, 'backups');
afterAll(() => {
  s3.close();
  rmSync(root, { recursive: true });
});

const database = Buffer.concat([Buffer.alloc(16), Buffer.alloc(2 ** 16 - 16, '/registry/configmaps/')]);
const content = Buffer.concat([database, createHash('sha256').update(database).digest()]);
const formatOneKey = Object.keys(fixture('account').backups).find((key) => key.startsWith('snapshots/'));
const plain = parseSnapshotKey(formatOneKey, 0);
const gzipped = { ...plain, databaseBytes: database.length };

async function upload(metadata, body) {
  await fetch(await bucket.uploadAddress(metadata, MINUTE), { method: 'PUT', body });
  return metadata;
}

const FORMATS = [
  ['of format 1', () => upload(plain, content)],
  ['of format 2', () => bucket.store(gzipped, () => [content])],
];

function bash(script, cwd, env) {
  return new Promise((done) =>
    execFile('bash', ['-c', script], { cwd, env }, (error, stdout) => done({ code: error?.code ?? 0, stdout })),
  );
}

it('compresses a snapshot', async () => {
  expect((await bucket.store(gzipped, () => [content])).bytes).toBeLessThan(content.length / 10);
});

describe('a machine', () => {
  /** The call is a condition, in which the shell's own -e ends nothing. */
  async function download(snapshot, before = '') {
    const folder = mkdtempSync(join(root, 'machine-'));
    mkdirSync(join(folder, 'snapshots'));
    writeFileSync(join(folder, 'snapshots/id'), `url = "${await bucket.downloadAddress(snapshot, MINUTE)}"\n`);
    const script = `set -euo pipefail; source ${resolve('infra/node/download.sh')}; ${before}
      if download_snapshot id snapshot.db; then echo returned; else echo failed; fi`;
    const result = await bash(script, folder, { PATH: process.env.PATH, OPENED: folder });
    return { ...result, files: readdirSync(folder), read: () => readFileSync(join(folder, 'snapshot.db')) };
  }
  const RETURNED = { code: 0, stdout: 'returned\n', files: ['snapshot.db', 'snapshots'] };

  it.each([
    ...FORMATS,
    ['with bytes after its end', () => upload(gzipped, Buffer.concat([gzipSync(content), Buffer.from('more')]))],
  ])('gets the plain snapshot from an object %s', async (_format, store) => {
    const result = await download(await store());

    expect(result).toMatchObject(RETURNED);
    expect(result.read().equals(content)).toBe(true);
  });

  it.each([
    ['is cut short', gzipSync(content).subarray(0, -4)],
    ['is damaged', gzipSync(content).fill(255, 20, 60)],
    ['is empty', ''],
  ])('goes on with an empty file when the object %s', async (_fault, body) => {
    const result = await download(await upload(gzipped, body));

    expect(result).toMatchObject(RETURNED);
    expect(result.read()).toHaveLength(0);
  });

  it('ends its script when the download fails', async () => {
    expect(await download({ ...gzipped, revision: 0 })).toMatchObject({ code: 1, stdout: '' });
  });

  it('ends its script when there is no room for the database', async () => {
    const snapshot = await bucket.store(gzipped, () => [content]);

    expect(await download(snapshot, "trap '' XFSZ; ulimit -f 16")).toMatchObject({ code: 1, stdout: '' });
  });
});

it.each(FORMATS)("the manual's command makes a plain snapshot of an object %s", async (_format, store) => {
  const [command] = /^aws s3 cp .*snapshot\.db$/m.exec(readFileSync('docs/reference/backups.md', 'utf8'));
  const folder = mkdtempSync(join(root, 'manual-'));
  const PATH = `${dirname(await ensureTool('aws', () => {}))}:${process.env.PATH}`;
  const closed = 'http://127.0.0.1:9';
  const proxies = { HTTP_PROXY: closed, HTTPS_PROXY: closed, NO_PROXY: '127.0.0.1' };
  const env = { ...contained(), ...proxies, PATH, AWS_ENDPOINT_URL: s3.endpoint };

  const { code } = await bash(command.replace('BUCKET/KEY', `backups/${snapshotKey(await store())}`), folder, env);

  expect(code).toBe(0);
  expect(readFileSync(join(folder, 'snapshot.db')).equals(content)).toBe(true);
});
