import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { MAX_SIZE, TOO_LARGE } from './limits.ts';

export function isFolder(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${path} does not exist; correct the path, or add the file`);
  return stats.isDirectory();
}

export function readFile(path: string, allowance = MAX_SIZE): Buffer {
  if (statSync(path).size > allowance)
    throw new Error(`${path}${allowance < MAX_SIZE ? ', with the files before it,' : ''} ${TOO_LARGE}`);
  return readFileSync(path);
}

/** By relative path, in the order of their names. Links are followed, as kubectl and Helm do. */
export function readFolder(root: string, isWanted: (path: string, isFolder: boolean) => boolean): Map<string, Buffer> {
  const files = new Map<string, Buffer>();
  let allowance = MAX_SIZE;
  function visit(folder: string): void {
    for (const name of readdirSync(join(root, folder)).sort()) {
      const path = posix.join(folder, name);
      const isInner = statSync(join(root, path), { throwIfNoEntry: false })?.isDirectory() ?? false;
      if (!isWanted(path, isInner)) continue;
      if (isInner) visit(path);
      else allowance -= files.set(path, readFile(join(root, path), allowance)).get(path)?.length ?? 0;
    }
  }
  visit('');
  return files;
}
