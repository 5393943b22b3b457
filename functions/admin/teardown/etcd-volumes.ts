/** Deletes etcd's volumes with their stack, unless they may hold writes that no snapshot has. */
import type { EtcdVolume, EtcdVolumes, VolumeSnapshot } from '../../../shared/clients/etcd-volumes.ts';
import { type Clock, MINUTE, SECOND, sleep } from '../../../shared/core/clock.ts';
import { isUnknown, type Observed, observe } from '../../../shared/core/observed.ts';
import type { TeardownReport } from '../../../shared/store/bucket.ts';
import { type InitRecord, isKept, isLastCopy, isServing } from '../../../shared/store/table/cluster.ts';

/** A volume is still attached for a while after its instance has left its group. */
const TIME_TO_DETACH = 5 * MINUTE;
const POLL_INTERVAL = SECOND;

interface Teardown extends Pick<TeardownReport, 'newestSnapshot' | 'snapshotFailure'> {
  readonly init: Observed<InitRecord | undefined>;
  readonly isCreationRollingBack: boolean;
}

export function mayDeleteAtTeardown(teardown: Teardown, volume: EtcdVolume): boolean {
  const { copyOf, instanceId, attachment } = volume;
  const { init, isCreationRollingBack, newestSnapshot, snapshotFailure } = teardown;
  if (copyOf || isCreationRollingBack) return true;
  if (isUnknown(init) || isKept(volume, init)) return false;
  // The table alone may be wrong about that, so the bucket must agree.
  if (init?.state !== 'done') return !newestSnapshot;
  return isServing(init) && !snapshotFailure && (instanceId ?? attachment) !== undefined;
}

/** It may be all that is left of a volume that was deleted by hand. */
function mayDeleteSnapshot(teardown: Teardown, snapshot: VolumeSnapshot, volumes: readonly EtcdVolume[]): boolean {
  const { init, isCreationRollingBack, snapshotFailure } = teardown;
  if (isCreationRollingBack || volumes.some(({ id }) => id === snapshot.volumeId)) return true;
  return !snapshotFailure && !isUnknown(init) && !isLastCopy(snapshot, volumes, init);
}

type Left = NonNullable<TeardownReport['etcdVolumes']>;

/**
 * Returns what is left, or undefined when it is time to hand over. Nothing here throws, since a volume that EBS does
 * not let go of must not hold up the stack.
 */
export async function deleteEtcdVolumes(
  { clock, etcdVolumes }: { readonly clock: Clock; readonly etcdVolumes: EtcdVolumes },
  teardown: Teardown,
  handOverAt: number,
): Promise<Observed<Left> | undefined> {
  const deadline = clock.now() + TIME_TO_DETACH;
  // A volume that has no tag yet is known as etcd's only while it is attached.
  const toDelete = new Set<string>();
  const isToDelete = ({ id }: Left[number]): boolean => toDelete.has(id);
  for (;;) {
    const listed = await observe('EC2', () => Promise.all([etcdVolumes.list(), etcdVolumes.snapshots()]));
    if (isUnknown(listed)) return listed;
    const [volumes, snapshots] = listed;
    for (const volume of volumes) if (mayDeleteAtTeardown(teardown, volume)) toDelete.add(volume.id);
    for (const snapshot of snapshots) if (mayDeleteSnapshot(teardown, snapshot, volumes)) toDelete.add(snapshot.id);

    const left = [...volumes.map(({ id, zone, size }) => ({ id, zone, size })), ...snapshots.map(({ id }) => ({ id }))];
    if (!left.some(isToDelete) || clock.now() >= deadline) return left;
    if (clock.now() >= handOverAt) return undefined;
    await Promise.allSettled([
      ...volumes.filter((each) => isToDelete(each) && !each.attachment).map(({ id }) => etcdVolumes.remove(id)),
      ...snapshots.filter(isToDelete).map(({ id }) => etcdVolumes.removeSnapshot(id)),
    ]);
    await sleep(clock, POLL_INTERVAL);
  }
}
