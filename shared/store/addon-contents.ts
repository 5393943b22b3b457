/** An add-on's content. What the template held is in the table, and what came as an asset is in the bucket. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { DeleteObjectCommand, GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { Aws } from '../clients/aws/aws.ts';
import type { TableReader } from '../clients/aws/table.ts';
import { MINUTE } from '../core/clock.ts';
import { ADDON_CONTENT_PREFIX } from './bucket.ts';
import { type AddonContent, parseContent, unpack } from './packed.ts';
import { addonContents, type Declaration } from './table/addons.ts';

interface S3Location {
  readonly Bucket: string;
  readonly Key: string;
}

export interface ContentBucket {
  readAsset(asset: S3Location): Promise<unknown>;
  read(name: string): Promise<unknown>;
  write(name: string, content: AddonContent): Promise<void>;
  remove(name: string): Promise<void>;
}

export function connectContents({ client, withTimeout }: Aws, Bucket: string): ContentBucket {
  const locationOf = (name: string): S3Location => ({ Bucket, Key: `${ADDON_CONTENT_PREFIX}${name}.json.gz` });

  function readAsset(location: S3Location): Promise<unknown> {
    return withTimeout(async (abortSignal) => {
      const { Body } = await client(S3Client).send(new GetObjectCommand(location), { abortSignal });
      return JSON.parse(gunzipSync((await Body?.transformToByteArray()) ?? '').toString());
    }, MINUTE);
  }

  return {
    readAsset,
    read: (name) => readAsset(locationOf(name)),
    async write(name, content) {
      const command = new PutObjectCommand({ ...locationOf(name), Body: gzipSync(JSON.stringify(content)) });
      await withTimeout((abortSignal) => client(S3Client).send(command, { abortSignal }), MINUTE);
    },
    async remove(name) {
      const command = new DeleteObjectCommand(locationOf(name));
      await withTimeout((abortSignal) => client(S3Client).send(command, { abortSignal }));
    },
  };
}

export async function readContent(
  { table, contents }: { readonly table: TableReader; readonly contents: ContentBucket },
  { name, isInBucket }: Declaration,
): Promise<AddonContent | undefined> {
  if (isInBucket) return parseContent(await contents.read(name));
  const stored = await addonContents.get(table, name);
  return stored && parseContent(unpack(stored.packed));
}
