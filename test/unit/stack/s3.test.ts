import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { GetObjectCommand, PutObjectCommand, S3 } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createCloud } from '../../../lab/cloud/cloud.ts';
import { SECRET_KEY } from '../../../lab/containment.ts';
import { serve } from '../../../lab/services/endpoint.ts';
import { bucketTypes } from '../../../lab/stack/resources/buckets.ts';
import { ensureTool } from '../../../lab/tools/toolchain.ts';
import { systemClock } from '../../../shared/core/clock.ts';
import { listening } from '../../ports.ts';
import { stacksOf } from './deploy.ts';
import { aMoto } from './moto.ts';

const folder = mkdtempSync(join(tmpdir(), 'muster-s3-'));
const cloud = createCloud({ clock: systemClock, random: Math.random, hardware: {} });
const roles = new Map();
const server = createServer((request, response) => serve(lab, request, response));
const run = promisify(execFile);
let lab;
let Bucket;

beforeAll(async () => {
  lab = {
    cloud,
    endpoint: `http://127.0.0.1:${await listening(server)}`,
    moto: await aMoto(),
    functions: { withAccessKey: (key) => roles.get(key) },
    journal: { write: () => {} },
    buckets: new Map(),
    resourcePolicies: new Map(),
    websites: new Map(),
    operatorKey: 'OPERATOR',
  };
  const denial = { Effect: 'Deny', Principal: { AWS: '*' }, Action: 's3:*', Resource: 'arn:aws:s3:::*/barred' };
  const { stacks, deploy } = stacksOf(bucketTypes(lab));
  lab.stacks = stacks;
  const { live } = await deploy('Demo', {
    Resources: {
      Backups: { Type: 'AWS::S3::Bucket', Properties: { VersioningConfiguration: { Status: 'Enabled' } } },
      Policy: {
        Type: 'AWS::S3::BucketPolicy',
        Properties: { Bucket: { Ref: 'Backups' }, PolicyDocument: { Statement: [denial] } },
      },
    },
  });
  Bucket = live.get('Backups').physical.id;
});

afterAll(() => {
  lab?.moto.stop();
  server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});

function aRoleThatMay(...actions) {
  const name = `ROLE${roles.size}`;
  const roleArn = cloud.iam.putRole({ name, trustPolicy: { Statement: [] } });
  const Resource = [`arn:aws:s3:::${Bucket}`, `arn:aws:s3:::${Bucket}/*`];
  const Action = actions.map((action) => `s3:${action}`);
  cloud.iam.putPolicy(name, 'own', { Statement: [{ Effect: 'Allow', Action, Resource }] });
  roles.set(name, { label: name, roleArn });
  const credentials = { accessKeyId: name, secretAccessKey: SECRET_KEY };
  return new S3({ endpoint: lab.endpoint, credentials });
}

const bytesOf = async ({ Body }) => Buffer.from(await Body.transformToByteArray());
const DENIED = { name: 'AccessDenied' };

describe("the lab's S3", () => {
  it('keeps the bytes of a multipart upload and of a stream, encrypted and with their metadata', async () => {
    const client = aRoleThatMay('PutObject', 'GetObject');
    const bytes = randomBytes(6 * 1024 * 1024);
    const params = { Bucket, Key: 'a/12:00 b.db', Body: Readable.from([bytes]), Metadata: { etcd: '3.5' } };

    await new Upload({ client, params }).done();
    await client.putObject({ Bucket, Key: 'streamed', Body: Readable.from([bytes]), ContentLength: bytes.length });

    const object = await client.getObject({ Bucket, Key: params.Key });
    expect(object.Metadata).toEqual({ etcd: '3.5' });
    expect((await bytesOf(object)).equals(bytes)).toBe(true);
    const streamed = await client.getObject({ Bucket, Key: 'streamed' });
    expect(streamed.ServerSideEncryption).toBe('AES256');
    expect((await bytesOf(streamed)).equals(bytes)).toBe(true);
  });

  it("asks the role and the bucket's policy about each call, and about versions apart", async () => {
    const plain = aRoleThatMay('PutObject', 'GetObject', 'DeleteObject');
    const versed = aRoleThatMay('GetObjectVersion', 'DeleteObjectVersion', 'ListBucket*');
    const Key = 'versioned';
    const { VersionId } = await plain.putObject({ Bucket, Key, Body: 'one' });
    const { UploadId } = await plain.createMultipartUpload({ Bucket, Key });

    await expect(plain.putObject({ Bucket, Key: 'barred', Body: 'one' })).rejects.toMatchObject(DENIED);
    await expect(plain.abortMultipartUpload({ Bucket, Key, UploadId })).rejects.toMatchObject(DENIED);
    await expect(plain.listObjectsV2({ Bucket })).rejects.toMatchObject(DENIED);
    await expect(plain.getObject({ Bucket, Key, VersionId })).rejects.toMatchObject(DENIED);
    await expect(plain.getObject({ Bucket, Key: 'absent' })).rejects.toMatchObject(DENIED);
    await expect(aRoleThatMay('*').getObject({ Bucket, Key: 'absent' })).rejects.toMatchObject({ name: 'NoSuchKey' });
    expect(await plain.deleteObjects({ Bucket, Delete: { Objects: [{ Key }, { Key, VersionId }] } })).toMatchObject({
      Deleted: [{ Key }],
      Errors: [{ Key, VersionId, Code: 'AccessDenied' }],
    });
    expect(String(await bytesOf(await versed.getObject({ Bucket, Key, VersionId })))).toBe('one');
    await versed.deleteObject({ Bucket, Key, VersionId });
    expect((await versed.listObjectVersions({ Bucket, Prefix: Key })).Versions).toBeUndefined();
  });

  it("lets curl use a presigned address as it was signed, with the signer's rights, until it expires", async () => {
    const client = aRoleThatMay('PutObject', 'GetObject');
    const object = { Bucket, Key: 'by curl/12:00.db' };
    const [sent, received] = [join(folder, 'sent'), join(folder, 'received')];
    const curl = async (...args) => (await run('curl', ['--silent', '--noproxy', '*', ...args])).stdout;
    writeFileSync(sent, randomBytes(2 * 1024 * 1024));
    const reading = await getSignedUrl(client, new GetObjectCommand(object));

    await curl('--fail', '--upload-file', sent, await getSignedUrl(client, new PutObjectCommand(object)));
    await curl('--fail', '--output', received, reading);

    expect(readFileSync(received).equals(readFileSync(sent))).toBe(true);
    expect(await curl('--upload-file', sent, reading)).toContain('SignatureDoesNotMatch');
    expect(await curl(await getSignedUrl(aRoleThatMay('PutObject'), new GetObjectCommand(object)))).toContain(
      'not authorized to perform: s3:GetObject',
    );
    const longAgo = { signingDate: new Date(Date.now() - 61_000), expiresIn: 60 };
    expect(await curl(await getSignedUrl(client, new GetObjectCommand(object), longAgo))).toContain('has expired');
  });

  it('serves the aws command, and deletes no bucket that holds anything', async () => {
    const env = { ...process.env, AWS_ENDPOINT_URL: lab.endpoint, AWS_ACCESS_KEY_ID: lab.operatorKey };
    writeFileSync(join(folder, 'note'), 'kept');

    await run(await ensureTool('aws', () => {}), ['s3', 'cp', join(folder, 'note'), `s3://${Bucket}/`], { env });

    await lab.stacks.destroy(lab.stacks.find('Demo'));

    expect(lab.stacks.find('Demo').status).toBe('DELETE_FAILED');
    expect(String(await bytesOf(await aRoleThatMay('GetObject').getObject({ Bucket, Key: 'note' })))).toBe('kept');
  });
});
