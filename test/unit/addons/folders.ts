import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';

const root = mkdtempSync(join(tmpdir(), 'muster-files-'));
afterAll(() => rmSync(root, { recursive: true }));

/** A new folder with these files. What is neither text nor bytes is written as JSON. */
export function folderWith(files) {
  const folder = mkdtempSync(join(root, 'folder-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const isWritten = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(join(folder, path), isWritten ? content : JSON.stringify(content, null, 1));
  }
  return folder;
}
