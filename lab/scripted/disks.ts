import type { Disks } from '../cloud/hardware.ts';

interface Disk<Data> {
  instanceId?: string;
  isMounted?: boolean;
  isCorrupt?: boolean;
  /** It is replaced and never changed, so copies share it. */
  data?: Data;
}

/** The volumes and snapshots of scripted machines. */
export class MemoryDisks<Data = unknown> implements Disks {
  readonly #disks = new Map<string, Disk<Data>>();

  find(id: string): Disk<Data> | undefined {
    return this.#disks.get(id);
  }

  /** Returns whether its file system could be mounted. */
  mount(id: string, instanceId: string): boolean {
    const disk = this.requireAttached(id, instanceId);
    disk.isMounted = !disk.isCorrupt;
    return disk.isMounted;
  }

  unmountAll(instanceId: string): void {
    for (const disk of this.#disks.values()) if (disk.instanceId === instanceId) disk.isMounted = false;
  }

  requireAttached(id: string, instanceId: string): Disk<Data> {
    const disk = this.find(id);
    if (disk?.instanceId !== instanceId) throw new Error(`the volume ${id} has not appeared`);
    return disk;
  }

  async create(id: string, _size: number, source = ''): Promise<void> {
    const { data, isCorrupt } = this.find(source) ?? {};
    this.#disks.set(id, { data, isCorrupt });
  }

  async attach(id: string, instanceId: string): Promise<void> {
    this.#change(id, { instanceId });
  }

  async detach(id: string): Promise<boolean> {
    if (this.find(id)?.isMounted) return false;
    this.#change(id, { instanceId: undefined });
    return true;
  }

  async remove(id: string): Promise<void> {
    this.#disks.delete(id);
  }

  async corrupt(id: string): Promise<void> {
    this.#change(id, { isCorrupt: true });
  }

  #change(id: string, change: Disk<Data>): void {
    Object.assign(this.find(id) ?? {}, change);
  }
}
