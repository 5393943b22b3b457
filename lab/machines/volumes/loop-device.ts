import { constants } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { run } from '../../tools/run.ts';

/** The fields of a block device's `stat` that count finished writes and discards, and requests in flight. */
const [WRITES, IN_FLIGHT, DISCARDS] = [4, 8, 11];

export interface LoopDevice {
  readonly path: string;
  /** The kernel frees the device once this is closed and no machine has it mounted, however their processes end. */
  readonly handle: FileHandle;
}

export async function openLoopDevice(file: string): Promise<LoopDevice> {
  const path = (await run('losetup', ['--find', '--show', file])).trim();
  try {
    return { path, handle: await open(path) };
  } finally {
    await run('losetup', ['--detach', path]);
  }
}

export async function isMounted({ path }: LoopDevice): Promise<boolean> {
  try {
    await (await open(path, constants.O_RDONLY | constants.O_EXCL)).close();
    return false;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EBUSY') return true;
    throw error;
  }
}

/** Does the work again until nothing was written meanwhile. The kernel writes even for a machine that is frozen. */
export async function betweenWrites({ path }: LoopDevice, work: () => Promise<unknown>): Promise<void> {
  async function writes(): Promise<number> {
    const fields = (await readFile(`/sys/block/${basename(path)}/stat`, 'utf8')).trim().split(/\s+/);
    return fields[IN_FLIGHT] === '0' ? Number(fields[WRITES]) + Number(fields[DISCARDS]) : Number.NaN;
  }
  let before: number;
  do {
    before = await writes();
    await work();
  } while (before !== (await writes()));
}

/** The link that udev makes on a Nitro instance. */
function linkIn(dev: string, volumeId: string): string {
  return join(dev, `disk/by-id/nvme-Amazon_Elastic_Block_Store_${volumeId.replace('-', '')}`);
}

export async function showIn(dev: string, volumeId: string, { path }: LoopDevice): Promise<void> {
  const link = linkIn(dev, volumeId);
  await mkdir(dirname(link), { recursive: true });
  await run('cp', ['--archive', path, dev]);
  await symlink(`../../${basename(path)}`, link);
}

export async function hideIn(dev: string, volumeId: string, { path }: LoopDevice): Promise<void> {
  for (const file of [linkIn(dev, volumeId), join(dev, basename(path))]) await rm(file, { force: true });
}
