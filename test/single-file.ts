import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { bundleSingleFile } from '../infra/single-file.ts';

/** The command as a colleague has it: one file named `muster`, far from any node_modules. Returns its folder. */
export async function installSingleFile() {
  const folder = mkdtempSync(join(tmpdir(), 'muster-bin-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  await bundleSingleFile(join(folder, 'muster'));
  return folder;
}
