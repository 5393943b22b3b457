import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { derivedSeeds } from './derived-seeds.ts';

function seedsOf(files) {
  const root = mkdtempSync(join(tmpdir(), 'muster-seeds-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return derivedSeeds(root, 3);
}

it('derives seeds that change with the code, and not with the docs, the commit or the checkout', () => {
  const seeds = seedsOf({ 'shared/a.ts': 'one' });
  expect(seedsOf({ 'shared/a.ts': 'one', 'docs/a.md': 'text', 'README.md': 'text', '.git/HEAD': 'x' })).toEqual(seeds);
  expect(seedsOf({ 'shared/a.ts': 'two' })).not.toEqual(seeds);
});
