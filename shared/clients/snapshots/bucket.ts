import { Readable } from 'node:stream';
import {
  CopyObjectCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { SECOND } from '../../core/clock.ts';
import { type Aws, allPages } from '../aws/aws.ts';
import { type Content, CorruptSnapshot, compressed, decompressed, verified } from './content.ts';
import { parseSnapshotKey, SNAPSHOT_PREFIX, snapshotKey } from './keys.ts';
import { type Snapshot, type SnapshotMetadata, type Snapshots, snapshotId, TRANSFER_TIMEOUT } from './snapshots.ts';

export interface Bucket extends Snapshots {
  /** Compresses the content, and creates the object only if the content ends in its checksum. */
  store(metadata: Required<SnapshotMetadata>, open: (signal: AbortSignal) => Content): Promise<Snapshot>;
  /** Downloads the snapshot and verifies its checksum. A failed download throws, since it proves nothing. */
  isValid(snapshot: Snapshot): Promise<boolean>;
  remove(snapshot: Snapshot): Promise<void>;
  /** Such as PENDING or FAILED. Undefined when no rule applied to the snapshot as it was stored. */
  replicationStatus(snapshot: Snapshot): Promise<string | undefined>;
  /** Makes a new version of a JSON file, with the same content. */
  rewrite(key: string): Promise<void>;
}

const PARTS = { partSize: 8 * 2 ** 20, queueSize: 4 };

/**
 * By default, the SDK signs an empty body's checksum into an upload URL, never times out on a dead socket, and does not
 * find a bucket in another region.
 */
export class BucketClient extends S3Client {
  constructor(config: object) {
    super({
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      requestHandler: { socketTimeout: 30 * SECOND },
      followRegionRedirects: true,
      ...config,
    });
  }
}

export function connectSnapshots({ client, withTimeout }: Aws, Bucket: string): Bucket {
  const sdk = client(BucketClient);
  const objectOf = (metadata: SnapshotMetadata) => ({ Bucket, Key: snapshotKey(metadata) });
  const expiryAfter = (lifetime: number) => ({ expiresIn: Math.ceil(lifetime / SECOND) });

  async function upload(metadata: SnapshotMetadata, content: Content, signal: AbortSignal): Promise<Snapshot> {
    let bytes = 0;
    async function* counted(): Content {
      for await (const chunk of compressed(verified(content))) {
        bytes += chunk.length;
        yield chunk;
      }
    }
    const Body = Readable.from(counted(), { objectMode: false });
    const transfer = new Upload({ client: sdk, params: { ...objectOf(metadata), Body }, ...PARTS });
    signal.addEventListener('abort', () => void transfer.abort());
    await transfer.done().finally(() => Body.destroy());
    return { ...metadata, id: snapshotId(metadata), bytes };
  }

  async function verifyChecksum(snapshot: Snapshot, abortSignal: AbortSignal): Promise<boolean> {
    const { Body } = await sdk.send(new GetObjectCommand(objectOf(snapshot)), { abortSignal });
    const content = snapshot.databaseBytes === undefined ? (Body as Readable) : decompressed(Body as Readable);
    try {
      for await (const _chunk of verified(content));
      return true;
    } catch (error) {
      if (error instanceof CorruptSnapshot) return false;
      throw error;
    }
  }

  return {
    async list() {
      const pages = await allPages(async (ContinuationToken) => {
        const command = new ListObjectsV2Command({ Bucket, Prefix: SNAPSHOT_PREFIX, ContinuationToken });
        const page = await withTimeout((abortSignal) => sdk.send(command, { abortSignal }));
        return { objects: page.Contents ?? [], NextToken: page.NextContinuationToken };
      });
      return pages
        .flatMap((page) => page.objects)
        .flatMap(({ Key = '', Size = 0 }) => parseSnapshotKey(Key, Size) ?? [])
        .sort((a, b) => b.takenAt - a.takenAt);
    },
    downloadAddress: (snapshot, lifetime) =>
      getSignedUrl(sdk, new GetObjectCommand(objectOf(snapshot)), expiryAfter(lifetime)),
    uploadAddress: (metadata, lifetime) =>
      getSignedUrl(sdk, new PutObjectCommand(objectOf(metadata)), expiryAfter(lifetime)),
    addressToPut: (Key, lifetime) => getSignedUrl(sdk, new PutObjectCommand({ Bucket, Key }), expiryAfter(lifetime)),
    store: (metadata, open) => withTimeout((signal) => upload(metadata, open(signal), signal), TRANSFER_TIMEOUT),
    isValid: (snapshot) => withTimeout((signal) => verifyChecksum(snapshot, signal), TRANSFER_TIMEOUT),
    async replicationStatus(snapshot) {
      const command = new HeadObjectCommand(objectOf(snapshot));
      return (await withTimeout((abortSignal) => sdk.send(command, { abortSignal }))).ReplicationStatus;
    },
    async rewrite(Key) {
      const copy = { Bucket, Key, CopySource: `${Bucket}/${Key}`, ContentType: 'application/json' };
      const command = new CopyObjectCommand({ ...copy, MetadataDirective: 'REPLACE' });
      await withTimeout((abortSignal) => sdk.send(command, { abortSignal }));
    },
    async remove(snapshot) {
      await withTimeout((abortSignal) => sdk.send(new DeleteObjectCommand(objectOf(snapshot)), { abortSignal }));
    },
  };
}
