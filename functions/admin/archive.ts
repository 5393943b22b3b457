/** A stack's bucket, as far as it matters once the stack is gone. */
import { CopyObjectCommand, GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { Aws } from '../../shared/clients/aws.ts';
import { connectSnapshots } from '../../shared/clients/bucket.ts';
import { keyOf } from '../../shared/clients/snapshot-keys.ts';
import { type Snapshot, TRANSFER_LIMIT } from '../../shared/clients/snapshots.ts';
import { isErrorNamed } from '../../shared/errors.ts';
import { requireFormat } from '../../shared/records/format.ts';
import { NOTES } from '../../shared/resources.ts';
import type { StartFrom } from '../../shared/spec/installation.ts';
import type { Volume } from './teardown/belongings.ts';

const FORMAT = 1;

/** What a snapshot cannot be restored without, and does not say. */
export interface ClusterNote {
  readonly name: string;
  readonly podCidr: string;
  readonly serviceCidr: string;
  /** The SHA-256 of the Kubernetes authority's certificate, as PEM. */
  readonly fingerprint: string;
}

export interface TeardownNote {
  readonly cluster: string;
  readonly at: string;
  readonly startFrom: StartFrom;
  readonly newestSnapshot?: { readonly id: string; readonly takenAt: string; readonly ageSeconds: number };
  /** Why the deletion took no last snapshot. */
  readonly snapshotFailure?: string;
  /** Absent when they could not be listed. */
  readonly volumes?: readonly Volume[];
  /** What could not be removed, or not be looked for. */
  readonly problems: readonly string[];
  /** Why the cluster was not usable, when it is a creation that is rolled back. */
  readonly causes?: readonly string[];
}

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
        const { format, ...note } = await cutoff(async (abortSignal) => {
          const { Body } = await sdk.send(new GetObjectCommand({ Bucket, Key: NOTES.cluster }), { abortSignal });
          return JSON.parse((await Body?.transformToString()) ?? '{}') as ClusterNote & { format: unknown };
        });
        requireFormat(`${NOTES.cluster} in ${Bucket}`, format, FORMAT);
        return note;
      } catch (error) {
        if (isErrorNamed(error, 'NoSuchKey', 'NoSuchBucket')) return undefined;
        throw error;
      }
    },
    writeClusterNote: (note) => write(NOTES.cluster, note),
    writeTeardownNote: (note) => write(NOTES.teardown, note),
  };
}
