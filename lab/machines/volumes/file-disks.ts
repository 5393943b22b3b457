/**
 * Volumes and snapshots as sparse files. A file holds what has reached the device, and nothing that is only in its
 * machine's page cache. So a copy of it is what a snapshot has, and what a power cut leaves.
 */
import { link, mkdir, rename, rm, stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Disks } from '../../cloud/hardware.ts';
import { checkoutRoot } from '../../tools/paths.ts';
import { run } from '../../tools/run.ts';
import { betweenWrites, hideIn, isMounted, type LoopDevice, openLoopDevice, showIn } from './loop-device.ts';

/** A machine that is on. */
export interface Host {
  /** Its `/dev`. */
  readonly dev: string;
  whileFrozen(work: () => Promise<void>): Promise<void>;
}

interface Disk {
  readonly id: string;
  readonly file: string;
  readonly bytes: number;
  instanceId?: string;
  loop?: LoopDevice;
  /** Patterns of files, or '' for the whole, which are ruined once the machine no longer hides that. */
  damage: string[];
  latest: Promise<unknown>;
}

const CORRUPT = join(checkoutRoot, 'lab/machines/shell/corrupt.sh');

export class FileDisks implements Disks {
  readonly #folder: string;
  readonly #disks = new Map<string, Disk>();
  readonly #hosts = new Map<string, Host>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  async create(id: string, size: number, source?: string): Promise<void> {
    const file = join(this.#folder, id);
    // Files that no machine is using share their blocks, until one is about to change.
    const latest = source
      ? this.#queue(source, (from) => (from.loop ? this.#capture(from, from.loop, file) : link(from.file, file)))
      : mkdir(this.#folder, { recursive: true }).then(() => writeFile(file, ''));
    this.#disks.set(id, { id, file, bytes: size * 2 ** 30, damage: [], latest });
    await latest;
  }

  attach(id: string, instanceId: string): Promise<void> {
    Object.assign(this.#disks.get(id) ?? {}, { instanceId });
    return this.#queue(id, async (disk) => {
      const host = this.#hosts.get(instanceId);
      if (host) await plug(disk, host.dev);
    });
  }

  detach(id: string): Promise<boolean> {
    return this.#queue(id, async (disk) => {
      const { loop, instanceId = '' } = disk;
      if (loop && (await isMounted(loop))) return false;
      const host = this.#hosts.get(instanceId);
      if (loop && host) await hideIn(host.dev, id, loop);
      await this.#unplug(disk);
      disk.instanceId = undefined;
      return true;
    });
  }

  async remove(id: string): Promise<void> {
    await this.#queue(id, ({ file }) => rm(file)).catch(() => undefined);
    this.#disks.delete(id);
  }

  corrupt(id: string, files = ''): Promise<void> {
    return this.#queue(id, async (disk) => {
      if (!disk.loop) return makeWritable(disk).then(() => ruin(disk.file, files));
      // Tried on a copy, so that a pattern which matches nothing is refused now.
      const trial = `${disk.file}.trial`;
      await this.#capture(disk, disk.loop, trial);
      await ruin(trial, files).finally(() => rm(trial));
      disk.damage.push(files);
    });
  }

  /** Puts the devices of a machine's volumes in a folder, unless it has them. */
  plugAll(instanceId: string, dev: string): Promise<void> {
    return this.#forEachOf(instanceId, (disk) => plug(disk, dev));
  }

  poweredOn(instanceId: string, host: Host): Promise<void> {
    this.#hosts.set(instanceId, host);
    return this.plugAll(instanceId, host.dev);
  }

  /** Call it while the machine is frozen. What the kernel flushes as the machine ends then goes to a deleted file. */
  cutPower(instanceId: string): Promise<void> {
    this.#hosts.delete(instanceId);
    return this.#forEachOf(instanceId, (disk) => this.#unplug(disk));
  }

  async #unplug(disk: Disk): Promise<void> {
    const { loop, file } = disk;
    if (!loop) return;
    try {
      if (disk.damage.length === 0 && !(await isMounted(loop))) return;
      await this.#capture(disk, loop, `${file}.new`);
      await rename(`${file}.new`, file);
    } finally {
      Object.assign(disk, { loop: undefined, damage: [] });
      await loop.handle.close();
    }
  }

  async #capture({ file, instanceId = '', damage }: Disk, loop: LoopDevice, target: string): Promise<void> {
    const work = (): Promise<void> => betweenWrites(loop, () => copy(file, target));
    await (this.#hosts.get(instanceId)?.whileFrozen(work) ?? work());
    // A pattern may match nothing any more, and after the whole is ruined nothing can be mounted.
    for (const files of damage) await ruin(target, files).catch(() => undefined);
  }

  async #forEachOf(instanceId: string, work: (disk: Disk) => Promise<void>): Promise<void> {
    const isOwn = (disk: Disk): boolean => disk.instanceId === instanceId;
    const own = [...this.#disks.values()].filter(isOwn);
    await Promise.all(own.map(({ id }) => this.#queue(id, async (disk) => isOwn(disk) && work(disk))));
  }

  #queue<T>(id: string, work: (disk: Disk) => Promise<T>): Promise<T> {
    const disk = this.#disks.get(id);
    if (!disk) return Promise.reject(new Error(`the lab has no disk ${id}`));
    const turn = disk.latest.then(() => work(disk));
    disk.latest = turn.catch(() => undefined);
    return turn;
  }
}

async function plug(disk: Disk, dev: string): Promise<void> {
  if (disk.loop) return;
  await makeWritable(disk);
  disk.loop = await openLoopDevice(disk.file);
  await showIn(dev, disk.id, disk.loop);
}

async function makeWritable({ file, bytes }: Disk): Promise<void> {
  if ((await stat(file)).nlink > 1) {
    await copy(file, `${file}.new`);
    await rename(`${file}.new`, file);
  }
  await truncate(file, bytes);
}

function copy(source: string, target: string): Promise<string> {
  return run('cp', ['--sparse=always', '--remove-destination', source, target]);
}

async function ruin(file: string, files: string): Promise<void> {
  await run('unshare', ['--mount', CORRUPT, file, files]);
}
