import { copyFile, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { run } from '../tools/run.ts';
import type { MachineImage } from './image-layout.ts';

/** The only files of an imported image store that containerd changes in place. */
const DATABASES = ['io.containerd.metadata.v1.bolt/meta.db', 'io.containerd.snapshotter.v1.overlayfs/metadata.db'];

/** Lays out the folders that `boot.sh` mounts, with the machine's own files, by their paths. */
export async function createDisk(
  folder: string,
  image: MachineImage,
  files: Readonly<Record<string, string>>,
): Promise<void> {
  for (const part of ['root', 'work', 'upper']) await mkdir(join(folder, part), { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    const file = join(folder, 'upper', path);
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  }
  await cloneImageStore(image.containerd, join(folder, 'containerd'));
}

async function cloneImageStore(source: string, target: string): Promise<void> {
  try {
    await run('cp', ['--archive', '--link', source, target]);
  } catch {
    // Links cannot cross file systems.
    await rm(target, { recursive: true, force: true });
    await run('cp', ['--archive', source, target]);
  }
  for (const database of DATABASES) {
    await rm(join(target, database));
    await copyFile(join(source, database), join(target, database));
  }
}
