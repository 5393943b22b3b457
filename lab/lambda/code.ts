import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Moto } from '../services/moto.ts';
import { run } from '../tools/run.ts';

export interface CodeLocation {
  readonly S3Bucket: string;
  readonly S3Key: string;
}

/** Returns the folder that holds an archive's files. CDK names an archive by its content, so it is unpacked once. */
export type CodeStore = (location: CodeLocation) => Promise<string>;

/** moto's Python is the one unzip that every lab is sure to have. */
export function createCodeStore(moto: Moto, python: string, parent: string): CodeStore {
  const folders = new Map<string, Promise<string>>();

  async function unpack(path: string): Promise<string> {
    const answer = await moto.sendToS3({ method: 'GET', path, headers: {}, body: '' });
    if (answer.statusCode !== 200) {
      answer.destroy();
      folders.delete(path);
      throw new Error(`Error occurred while GetObject. S3 Error Code: NoSuchKey. There is no s3:/${path}`);
    }
    const folder = join(parent, createHash('sha256').update(path).digest('hex').slice(0, 16));
    const archive = `${folder}.zip`;
    await mkdir(parent, { recursive: true });
    await pipeline(answer, createWriteStream(archive));
    await run(python, ['-m', 'zipfile', '--extract', archive, folder]);
    // Python drops file modes.
    await Promise.all([run('chmod', ['-R', 'a+rx', folder]), rm(archive)]);
    return folder;
  }

  return ({ S3Bucket, S3Key }) => {
    const path = `/${S3Bucket}/${S3Key}`;
    const folder = folders.get(path) ?? unpack(path);
    folders.set(path, folder);
    return folder;
  };
}
