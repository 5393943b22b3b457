/** Whether a database of 2 GB fits the time and memory of the functions that write and check its snapshot. */

import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { SNAPSHOT_MEMORY } from '../../infra/lambda/memory.ts';
import { contained } from '../../lab/containment.ts';
import { issueServerCredential } from '../../lab/light/keys.ts';
import { ensureTool } from '../../lab/tools/toolchain.ts';
import { TRANSFER_TIMEOUT } from '../../shared/clients/snapshots/snapshots.ts';
import { SECOND } from '../../shared/core/clock.ts';
import { generateAuthorities, issueClientCredential } from '../../shared/pki/authorities.ts';
import { freePort } from '../ports.ts';
import { loopbackS3 } from '../unit/backup/loopback-s3.ts';
import { aMessage } from '../unit/backup/protobuf.ts';

const DATABASE_BYTES = 2 ** 31;
const VALUE_BYTES = 2 ** 20;
/** Lambda gives a function one whole processor at this many MB, and a share in proportion below it. */
const MEMORY_OF_ONE_PROCESSOR = 1769;

export async function backup(): Promise<boolean> {
  const folder = mkdtempSync(join(tmpdir(), 'muster-bench-'));
  const s3 = await loopbackS3(folder);
  const etcd = await startEtcd(folder);
  try {
    await fill(etcd);
    const program = await bundle(folder);
    const databaseBytes = statSync(join(folder, 'default.etcd/member/snap/db')).size;
    const ETCD = JSON.stringify({ port: etcd.port, identity: etcd.identity, databaseBytes });
    const env = { ...contained(process.env), AWS_ENDPOINT_URL: s3.endpoint, ETCD };
    const verdicts = [];
    for (const job of ['take', 'check']) {
      const { stdout } = await promisify(execFile)(process.execPath, [program, job], { env });
      verdicts.push(judge(job, JSON.parse(stdout)));
    }
    return verdicts.every(Boolean);
  } finally {
    s3.close();
    await etcd.stop();
    rmSync(folder, { recursive: true });
  }
}

function judge(job, { bytes, seconds, cpuSeconds, peakBytes }): boolean {
  const atShare = cpuSeconds / Math.min(1, SNAPSHOT_MEMORY / MEMORY_OF_ONE_PROCESSOR);
  const limit = TRANSFER_TIMEOUT / SECOND;
  const peak = peakBytes / 2 ** 20;
  console.log(
    `${job} ${(bytes / 1e9).toFixed(2)} GB compressed: ${seconds.toFixed(1)} s; ${cpuSeconds.toFixed(1)} CPU s, ` +
      `or ${atShare.toFixed(1)} s at the function's share (limit ${limit} s); ` +
      `peak RSS ${peak.toFixed(0)} MB (limit ${SNAPSHOT_MEMORY} MB)`,
  );
  return bytes >= DATABASE_BYTES && Math.max(seconds, atShare) < limit && peak < SNAPSHOT_MEMORY;
}

/** Bundled as a function is, so that no type stripper counts towards its memory. */
async function bundle(folder) {
  const outfile = join(folder, 'job.cjs');
  const entryPoints = [fileURLToPath(new URL('backup-job.ts', import.meta.url))];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', mainFields: ['module', 'main'] });
  return outfile;
}

async function startEtcd(folder) {
  const { etcd: authority } = await generateAuthorities(Date.now());
  const server = await issueServerCredential(authority, ['127.0.0.1']);
  const client = await issueClientCredential(authority, { user: 'bench', group: 'bench' }, Date.now());
  writeFileSync(join(folder, 'ca.crt'), authority.certificate);
  writeFileSync(join(folder, 'server.crt'), server.certificate);
  writeFileSync(join(folder, 'server.key'), server.key);
  const port = await freePort();
  const flags = [
    ...['listen', 'advertise'].map((use) => `--${use}-client-urls=https://127.0.0.1:${port}`),
    `--listen-peer-urls=http://127.0.0.1:${await freePort()}`,
    '--client-cert-auth',
    '--trusted-ca-file=ca.crt',
    '--cert-file=server.crt',
    '--key-file=server.key',
    `--quota-backend-bytes=${2 * DATABASE_BYTES}`,
  ];
  const program = await ensureTool('etcd', console.error);
  const child = spawn(program, flags, { cwd: folder, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  await new Promise((resolve, reject) => {
    child.stderr.on('data', (text) => /serving client/.test(text) && resolve());
    exited.then(() => reject(new Error('etcd ended before it served')));
  });
  const stop = () => child.kill('SIGKILL') && exited;
  return { port, stop, identity: { ...client, authority: authority.certificate } };
}

async function fill({ port, identity: { authority: ca, certificate: cert, key } }) {
  const session = connect(`https://127.0.0.1:${port}`, { ca, cert, key });
  const put = { ':method': 'POST', ':path': '/etcdserverpb.KV/Put', 'content-type': 'application/grpc' };
  // Nothing takes longer to compress than random bytes, and they stay as large.
  const value = randomBytes(VALUE_BYTES);
  for (let index = 0; index < DATABASE_BYTES / VALUE_BYTES; index++) {
    const call = session.request(put).end(aMessage({ 1: Buffer.from(`key-${index}`), 2: value }));
    await finished(call.resume());
  }
  session.close();
}
