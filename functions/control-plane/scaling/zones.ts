/** Moves a control-plane node to another zone when the loss of one zone would cost the quorum. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { CLUSTER, type Step } from '../../../shared/controller/plan.ts';
import { DAY, HOUR } from '../../../shared/core/clock.ts';
import { CONTROL_PLANE_GROUP } from '../../../shared/core/names.ts';
import { instancesOf } from '../../../shared/nodes/state/cluster-state.ts';
import { isLaunching } from '../../../shared/nodes/state/lifecycle-state.ts';
import { joinDeadlineOf } from '../../../shared/spec/nodes.ts';
import type { OwnAction } from '../actions.ts';
import { awaitPreflight } from '../health/preflight.ts';
import { deleteState, findState, saveState } from '../state/records.ts';
import { type ControlPlane, currentSize, groupOf, inService } from '../state/world.ts';

/** The zones in which one more control-plane node would improve a bad layout. */
function betterZones(world: ControlPlane): string[] {
  const serving = inService(world);
  const count = (zone: string): number => serving.filter((instance) => instance.zone === zone).length;
  const most = Math.max(...serving.map(({ zone }) => count(zone)));
  if (serving.length !== currentSize(world) || serving.length - most > serving.length / 2) return [];
  return (groupOf(world)?.zones ?? []).filter((zone) => count(zone) < most - 1);
}

function launchesInWrongZones(world: ControlPlane): Instance[] {
  const better = betterZones(world);
  return instancesOf(world, 'control-plane').filter((each) => isLaunching(each) && !better.includes(each.zone));
}

/** Only a launch shows whether a zone has capacity. An instance in another zone is terminated before it joins. */
export function isRebalancing(world: ControlPlane): boolean {
  const isUnderWay = findState(world, 'rebalancing')?.isUnderWay === true;
  return isUnderWay && betterZones(world).length > 0 && launchesInWrongZones(world).length === 0;
}

export function isRebalanceDue(world: ControlPlane): boolean {
  const last = findState(world, 'rebalancing');
  const notBefore = last ? last.at + Math.min(HOUR * 2 ** (last.failures - 1), DAY) : 0;
  return !last?.isUnderWay && world.now >= notBefore && betterZones(world).length > 0;
}

export function beginRebalancing(world: ControlPlane): Step<OwnAction> {
  if (!isRebalanceDue(world)) return undefined;
  const failures = findState(world, 'rebalancing')?.failures ?? 0;
  return (
    awaitPreflight(world, { subject: CLUSTER, what: 'moving a control-plane node to another zone' }) ??
    saveState({ about: 'rebalancing', failures, isUnderWay: true, at: world.now })
  );
}

export function endRebalancing(world: ControlPlane): Step<OwnAction> {
  const { now, spec } = world;
  const last = findState(world, 'rebalancing');
  if (!last?.isUnderWay) return undefined;
  if (inService(world).length > currentSize(world)) return deleteState(last);
  if (isRebalancing(world) && now < last.at + 2 * joinDeadlineOf(spec, CONTROL_PLANE_GROUP)) return undefined;
  return saveState({ ...last, failures: last.failures + 1, isUnderWay: false, at: now });
}
