import type { Step } from '../../../shared/controller/plan.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { JoinAction } from '../../../shared/nodes/join/actions.ts';
import { saveRecord } from '../../../shared/nodes/state/plan.ts';
import { type JoinRecord, withTimeline } from '../../../shared/store/table/lifecycle.ts';
import type { OwnAction } from '../actions.ts';
import { votersOf } from '../etcd/membership.ts';
import { type ControlPlane, currentSize, isBeforeKubeadm, resetJoin } from '../state/world.ts';
import { nextToRemove } from './node-to-remove.ts';
import { commitReplacement } from './replace-requests.ts';
import { wantedVoters } from './size.ts';

/** Checks just before kubeadm that the node is still needed, since its replace request may have been cancelled. */
export function confirmJoin(world: ControlPlane, record: JoinRecord): Step<OwnAction | JoinAction> {
  if (!isBeforeKubeadm(record)) return undefined;
  const staying = votersOf(world).filter(
    ({ name }) => !world.terminations.some((each) => each.id === name && each.record),
  );
  const isSurplus = !isUnknown(world.machines) && staying.length >= wantedVoters(world);
  // One without versions was prepared for a restore, and has passed none of the checks before a join.
  if (!record.versions || isSurplus) {
    const text = 'it is no longer needed for what it was prepared for';
    return saveRecord(withTimeline(resetJoin(record), world.now, text));
  }
  return staying.length < currentSize(world) ? undefined : commitReplacement(world, nextToRemove(world));
}
