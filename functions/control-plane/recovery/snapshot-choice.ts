/** Which snapshot a recovery restores. */
import { freshestFirst, type Snapshot } from '../../../shared/clients/snapshots/snapshots.ts';
import { knownOrNone } from '../../../shared/core/observed.ts';
import type { Recovery } from '../../../shared/store/table/cluster.ts';
import type { Survivor } from '../../../shared/store/table/control-plane.ts';
import { findState } from '../state/records.ts';
import { type ControlPlane, isGone } from '../state/world.ts';
import { snapshottedVolumes } from '../volumes/snapshots.ts';

/** The most snapshots that one machine tries, which keeps its command entry and output within Run Command's limits. */
const CANDIDATES = 10;

/** Far above any join's attempt number, so that a halted machine refuses a join that comes late. */
const ATTEMPTS_PER_EPOCH = 1000;
/** After this many failures to save a database, a restore goes on if it was asked for or has the member's volume. */
const TRIES_TO_SAVE = 3;

export function survivorsOf(world: ControlPlane, { former, epoch }: Recovery): Survivor[] {
  const attempt = epoch * ATTEMPTS_PER_EPOCH;
  const left = former.filter((id) => !isGone(world, id));
  return left.map((id) => findState(world, 'survivor', id) ?? { about: 'survivor', instanceId: id, attempt });
}

export function freshestUnsaved(world: ControlPlane, recovery: Recovery): Survivor | undefined {
  const copied = snapshottedVolumes(world, recovery).map(({ instanceId }) => instanceId);
  const isOutOfTries = ({ instanceId, failure }: Survivor): boolean =>
    (recovery.isRequested === true || copied.includes(instanceId)) && (failure?.count ?? 0) >= TRIES_TO_SAVE;
  return survivorsOf(world, recovery)
    .filter((survivor) => survivor.data && !survivor.isSalvaged && !isOutOfTries(survivor))
    .sort((a, b) => (b.data?.revision ?? 0) - (a.data?.revision ?? 0))[0];
}

export function usableSnapshots(world: ControlPlane, { refused }: Recovery): Snapshot[] {
  return freshestFirst(knownOrNone(world.snapshots)).filter(({ id }) => !refused.includes(id));
}

/** The one that was named and no other, or else the freshest and those before it. */
export function candidatesFor(world: ControlPlane, recovery: Recovery): Snapshot[] {
  const usable = usableSnapshots(world, recovery);
  if (recovery.snapshotId !== undefined) return usable.filter(({ id }) => id === recovery.snapshotId);
  // If every fresher snapshot is corrupt, the survivor's data is saved before an older snapshot is tried.
  const least = freshestUnsaved(world, recovery)?.data?.revision ?? 0;
  return usable.filter(({ revision }) => revision >= least).slice(0, CANDIDATES);
}
