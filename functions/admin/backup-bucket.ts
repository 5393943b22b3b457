/** A stack's bucket, as far as it matters once the stack is gone. */
import { CopyObjectCommand, GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { Aws } from '../../shared/clients/aws/aws.ts';
import { connectSnapshots } from '../../shared/clients/snapshots/bucket.ts';
import { keyOf } from '../../shared/clients/snapshots/keys.ts';
import { type Snapshot, TRANSFER_LIMIT } from '../../shared/clients/snapshots/snapshots.ts';
import { isErrorNamed } from '../../shared/core/errors.ts';
import type { ClusterNote, TeardownNote } from '../../shared/store/bucket.ts';
import { NOTES, parseClusterNote } from '../../shared/store/bucket.ts';
import { FORMAT } from '../../shared/store/format.ts';

export interface Archive {
  snapshots(): Promise<Snapshot[]>;
  copyFrom(bucket: string, snapshot: Snapshot): Promise<void>;
  readClusterNote(): Promise<ClusterNote | undefined>;
  writeClusterNote(note: ClusterNote): Promise<void>;
  writeTeardownNote(note: TeardownNote): Promise<void>;
}

export function connectArchive(aws: Aws, Bucket: string): Archive {
  const { client, cutoff } = aws;
  const sdk = client(S3Client);

  async function write(Key: string, note: object): Promise<void> {
    const Body = `${JSON.stringify({ format: FORMAT, ...note }, undefined, 2)}\n`;
    const command = new PutObjectCommand({ Bucket, Key, Body, ContentType: 'application/json' });
    await cutoff((abortSignal) => sdk.send(command, { abortSignal }));
  }

  return {
    snapshots: () => connectSnapshots(aws, Bucket).list(),
    async copyFrom(source, snapshot) {
      const Key = keyOf(snapshot);
      const command = new CopyObjectCommand({ Bucket, Key, CopySource: `${source}/${Key}` });
      await cutoff((abortSignal) => sdk.send(command, { abortSignal }), TRANSFER_LIMIT);
    },
    async readClusterNote() {
      try {
        return await cutoff(async (abortSignal) => {
          const { Body } = await sdk.send(new GetObjectCommand({ Bucket, Key: NOTES.cluster }), { abortSignal });
          return parseClusterNote(Bucket, (await Body?.transformToString()) ?? '{}');
        });
      } catch (error) {
        if (isErrorNamed(error, 'NoSuchKey', 'NoSuchBucket')) return undefined;
        throw error;
      }
    },
    writeClusterNote: (note) => write(NOTES.cluster, note),
    writeTeardownNote: (note) => write(NOTES.teardown, note),
  };
}
