import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { layoutOf } from '../../../lab/daemon/layout.ts';
import { loadImages } from '../../../lab/host/load-images.ts';
import { imageNamesIn } from '../../../lab/machines/image-archive.ts';

vi.mock('../../../lab/host/client.ts', () => ({ callLab: async () => ({ depth: 'light' }) }));

function anArchive(files, ...options) {
  const folder = mkdtempSync(join(tmpdir(), 'muster-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(content));
  execFileSync('tar', [...options, '-cf', 'an:archive.tar', '--force-local', ...Object.keys(files)], { cwd: folder });
  return join(folder, 'an:archive.tar');
}

const saved = (RepoTags) => ({ 'manifest.json': [{ RepoTags }] });
const layout = (annotations) => ({ './oci-layout': {}, './index.json': { manifests: [{ annotations }] } });
const REFERENCE = 'org.opencontainers.image.ref.name';

it.each([
  [saved(['a:1', 'b:2']), ['a:1', 'b:2']],
  [layout({ [REFERENCE]: 'localhost/a:1' }), ['localhost/a:1']],
  [layout({ [REFERENCE]: '1', 'io.containerd.image.name': 'docker.io/library/a:1' }), ['docker.io/library/a:1']],
])('reads the names in %j, also when it is compressed', async (files, names) => {
  expect(await imageNamesIn(anArchive(files))).toEqual(names);
  expect(await imageNamesIn(anArchive(files, '--gzip'))).toEqual(names);
});

it.each([
  [saved(null), 'names no image: save it by a full name'],
  [layout({ [REFERENCE]: 'latest' }), 'names no image'],
  [{ etc: 'what docker export writes' }, /is not an image archive \(it has neither.*"docker save/],
])('refuses %j', async (files, message) => {
  await expect(imageNamesIn(anArchive(files))).rejects.toThrow(message);
});

it('refuses a file that is missing or is no archive, and a light lab', async () => {
  const lab = layoutOf('unit');

  await expect(loadImages(lab, 'missing.tar')).rejects.toThrow('there is no file missing.tar');
  await expect(loadImages(lab, 'README.md')).rejects.toThrow('README.md is not an image archive');
  await expect(loadImages(lab, anArchive(saved(['a:1'])))).rejects.toThrow('"lab load" needs the full lab');
});
