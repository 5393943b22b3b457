import { hash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { FileAssetPackaging, Stack, Stage } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { type AddonProperties, ASSET_SUFFIX } from '../../shared/api/addon-resources.ts';
import { ADDON_CONTENT_PREFIX } from '../../shared/store/bucket.ts';
import type { Grant } from '../cdk/nag.ts';
import { allow } from '../permissions.ts';
import type { Store } from '../store.ts';

/** Written straight into the cloud assembly, since the content is in no file that CDK could copy. */
export function addAsset(scope: Construct, json: string): AddonProperties['Asset'] {
  const { assetOutdir, outdir } = Stage.of(scope) as Stage;
  const sourceHash = hash('sha256', json);
  const file = join(assetOutdir, `asset.${sourceHash}${ASSET_SUFFIX}`);
  writeFileSync(file, gzipSync(json));
  const source = { sourceHash, fileName: relative(outdir, file), packaging: FileAssetPackaging.FILE };
  const { bucketName, objectKey } = Stack.of(scope).synthesizer.addFileAsset({
    ...source,
    displayName: scope.node.path,
  });
  return { Bucket: bucketName, Key: objectKey };
}

/** For a function that publishes add-ons. Another app may have been bootstrapped with another bucket. */
export function assetGrants(scope: Construct, { bucket }: Store): Grant[] {
  return [
    allow(`arn:${Stack.of(scope).partition}:s3:::*/*${ASSET_SUFFIX}`, 's3:GetObject'),
    allow(bucket.arnForObjects(`${ADDON_CONTENT_PREFIX}*`), 's3:PutObject', 's3:DeleteObject'),
  ];
}
