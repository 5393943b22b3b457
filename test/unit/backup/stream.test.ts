import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { streamSnapshot } from '../../../functions/backup/etcd-stream.ts';
import { clientPool } from '../../../shared/clients/aws/aws.ts';
import { connectSnapshots } from '../../../shared/clients/snapshots/bucket.ts';
import { decompressed, verified } from '../../../shared/clients/snapshots/content.ts';
import { snapshotKey } from '../../../shared/clients/snapshots/keys.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { MINUTE, systemClock } from '../../../shared/core/clock.ts';
import { freePort } from '../../ports.ts';
import { loopbackS3 } from './loopback-s3.ts';
import { aMessage } from './protobuf.ts';

const folder = mkdtempSync(join(tmpdir(), 'muster-bucket-'));
const s3 = await loopbackS3(folder);
const client = clientPool({ endpoint: s3.endpoint });
const bucketUntil = (signal) => connectSnapshots({ client, withTimeout: timeoutsOn(systemClock, signal) }, 'backups');
const bucket = bucketUntil();
const metadata = {
  takenAt: Date.UTC(2030, 11, 24, 18),
  revision: 7,
  etcdVersion: '3.6.5',
  kubernetesVersion: '1.34.3',
};
const gzipped = { ...metadata, databaseBytes: 4096 };

beforeEach(() => s3.objects.clear());
afterAll(() => {
  s3.close();
  rmSync(folder, { recursive: true });
});

function aSnapshot(bytes) {
  const database = randomBytes(bytes);
  return Buffer.concat([database, createHash('sha256').update(database).digest()]);
}

function* pieces(content, size) {
  for (let at = 0; at < content.length; at += size) yield content.subarray(at, at + size);
}

function asMessages(content) {
  const message = (piece) => aMessage({ 1: Buffer.from('header'), 2: 2 ** 40, 3: piece, 4: Buffer.from('3.6.0') });
  return Buffer.concat([...pieces(content, 32_768)].map(message));
}

function sending(body, trailers = { 'grpc-status': '0' }) {
  return (response) => {
    response.addTrailers(trailers);
    response.end(body);
  };
}

function corrupted(content) {
  const copy = Buffer.from(content);
  copy[100] ^= 1;
  return copy;
}

/** One self-signed certificate serves as the authority, the member's and the client's. */
function anIdentity(address) {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=etcd -addext';
  const pem = execFileSync('openssl', [...request.split(' '), `subjectAltName=DNS:etcd,IP:${address}`], {
    stdio: 'pipe',
  });
  return { authority: pem, key: pem, certificate: pem };
}
const identity = anIdentity('127.0.0.1');

async function serveEtcd(answer, { authority, key, certificate } = identity) {
  const tls = { ca: authority, key, cert: certificate, requestCert: true };
  const etcd = createSecureServer(tls, (_request, response) => answer(response));
  await once(etcd.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void etcd.close());
  return `https://127.0.0.1:${etcd.address().port}`;
}

async function takeFrom(answer, into = bucket) {
  const origin = await serveEtcd(answer);
  return into.store(gzipped, (signal) => streamSnapshot(origin, identity, signal));
}

async function upload(content, changes) {
  await fetch(await bucket.uploadAddress({ ...metadata, ...changes }, MINUTE), { method: 'PUT', body: content });
}

describe.each([
  ['in one piece', aSnapshot(2 ** 17)],
  ['in several parts', aSnapshot(9 * 2 ** 20)],
])('a snapshot %s', (_size, content) => {
  const whole = asMessages(content);
  const unfinished = asMessages(content.subarray(0, -32));

  it('reaches the bucket to the byte, with its metadata', async () => {
    const snapshot = await takeFrom(sending(whole));

    const object = await buffer(s3.read(snapshotKey(gzipped)));
    expect(snapshot).toEqual({ ...gzipped, id: '20301224T180000.000Z', bytes: object.length });
    expect(await bucket.list()).toEqual([snapshot]);
    expect(gunzipSync(object).equals(content)).toBe(true);
    expect(await bucket.isValid(snapshot)).toBe(true);
  });

  it.each([
    ['has a flipped bit', sending(asMessages(corrupted(content))), 'does not match its checksum'],
    ['ends before its trailer', sending(unfinished), 'without its checksum'],
    ['ends within a message', sending(whole.subarray(0, -9)), 'without its checksum'],
    [
      'loses its connection',
      (response) => response.write(unfinished, () => response.stream.session.destroy()),
      /broke off|close|reset/i,
    ],
    ['ends in an error', sending(whole, { 'grpc-status': '14', 'grpc-message': 'stopped' }), 'stopped'],
    ['is refused', (response) => response.writeHead(200, { 'grpc-message': 'no leader' }).end(), 'no leader'],
  ])('leaves no object and no upload when it %s', async (_fault, answer, message) => {
    await expect(takeFrom(answer)).rejects.toThrow(message);

    expect([s3.objects.size, s3.uploads.size]).toEqual([0, 0]);
  });
});

it('fails when nothing listens', async () => {
  const port = await freePort();
  const taking = bucket.store(gzipped, (signal) => streamSnapshot(`https://127.0.0.1:${port}`, identity, signal));

  await expect(taking).rejects.toThrow('ECONNREFUSED');
});

it('refuses a member whose certificate is for another address', async () => {
  const other = anIdentity('127.0.0.2');
  const origin = await serveEtcd(sending(asMessages(aSnapshot(512))), other);

  await expect(buffer(streamSnapshot(origin, other, new AbortController().signal))).rejects.toThrow('127.0.0.2');
});

it('gives up its upload, and hangs up on etcd, when the lease is lost', async () => {
  const lease = new AbortController();
  let hungUp;
  const taking = takeFrom((response) => {
    hungUp = once(response, 'close');
    response.write(asMessages(randomBytes(9 * 2 ** 20)));
  }, bucketUntil(lease.signal));
  await vi.waitUntil(() => s3.uploads.size === 1, MINUTE);
  lease.abort(new Error('the lease was lost'));

  await expect(taking).rejects.toThrow('the lease was lost');
  await hungUp;
  await vi.waitUntil(() => s3.uploads.size === 0, MINUTE);
  expect(s3.objects.size).toBe(0);
});

it('holds etcd back while nothing reads its snapshot', async () => {
  const megabyte = asMessages(Buffer.alloc(2 ** 20));
  let sent = 0;
  const origin = await serveEtcd((response) => {
    const send = () => response.write(megabyte, (error) => !error && ++sent < 100 && send());
    send();
  });
  const snapshot = streamSnapshot(origin, identity, new AbortController().signal);
  await snapshot.next();
  await new Promise((resolve) => setTimeout(resolve, 500));
  await snapshot.return();

  expect(sent).toBeLessThan(10);
});

it('fails when etcd sends nothing for 30 seconds', async () => {
  const origin = await serveEtcd((response) => response.write(asMessages(randomBytes(8))));
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const snapshot = streamSnapshot(origin, identity, new AbortController().signal);
  await snapshot.next();
  const next = snapshot.next();
  vi.advanceTimersByTime(MINUTE / 2);

  await expect(next).rejects.toThrow('stalled');
});

it.each([1, 31, 32, 33, 1040])('finds the trailer in pieces of %i bytes', async (size) => {
  const content = aSnapshot(1024);

  expect(await buffer(verified(pieces(content, size)))).toEqual(content);
  await expect(buffer(verified(pieces(corrupted(content), size)))).rejects.toThrow('checksum');
});

describe('the bucket', () => {
  it('lists what machines uploaded, newest first, and no foreign key', async () => {
    const key = snapshotKey(metadata);
    for (const foreign of ['snapshots/mine.db', `${key}.bak`, key.replace('v1', 'v2'), key.replace('1224', '0231')]) {
      s3.objects.set(foreign, []);
    }
    await upload('first', {});
    await upload('second', { takenAt: metadata.takenAt + 1, etcdVersion: '3.7.0+a_b' });

    expect(await bucket.list()).toMatchObject([
      { id: '20301224T180000.001Z', etcdVersion: '3.7.0-a-b', bytes: 6 },
      { ...metadata, bytes: 5 },
    ]);
  });

  it('keeps the key that earlier releases gave a snapshot', () => {
    expect(snapshotKey(metadata)).toBe('snapshots/v1/20301224T180000.000Z_revision-7_etcd-3.6.5_kubernetes-1.34.3.db');
  });

  it("gives a compressed snapshot a key that holds its database's size", () => {
    expect(snapshotKey(gzipped)).toBe(
      'snapshots/v2/20301224T180000.000Z_revision-7_etcd-3.6.5_kubernetes-1.34.3_size-4096.db.gz',
    );
  });

  it.each([
    ['a plain snapshot', true, (content) => content, {}],
    ['a compressed snapshot', true, gzipSync, gzipped],
    ['one that was damaged before it was compressed', false, (content) => gzipSync(corrupted(content)), gzipped],
    ['one that was damaged afterwards', false, (content) => corrupted(gzipSync(content)), gzipped],
    ['one that is cut short', false, (content) => gzipSync(content).subarray(0, -4), gzipped],
    ['an empty object', false, () => '', gzipped],
  ])('finds that %s is valid: %s', async (_what, isValid, encode, changes) => {
    await upload(encode(aSnapshot(4096)), changes);

    expect(await bucket.isValid((await bucket.list())[0])).toBe(isValid);
  });

  it('does not take a download that breaks off for a corrupt snapshot', async () => {
    async function* brokenOff() {
      yield gzipSync(aSnapshot(4096)).subarray(0, 2000);
      throw new Error('connection reset');
    }

    await expect(buffer(decompressed(brokenOff()))).rejects.toThrow('connection reset');
  });

  it('signs addresses that last as asked, and need no checksum or header', async () => {
    for (const address of [
      await bucket.uploadAddress(metadata, MINUTE),
      await bucket.downloadAddress(metadata, MINUTE),
    ]) {
      expect(address).toMatch(/X-Amz-Expires=60&.*X-Amz-SignedHeaders=host(&|$)/);
      expect(address).not.toMatch(/checksum/i);
    }
  });

  it('tells a corrupt snapshot from one that it cannot read', async () => {
    await upload(corrupted(aSnapshot(512)), {});
    const [snapshot] = await bucket.list();
    expect(await bucket.isValid(snapshot)).toBe(false);

    await bucket.remove(snapshot);
    await expect(bucket.isValid(snapshot)).rejects.toMatchObject({ name: 'NoSuchKey' });
  });
});
