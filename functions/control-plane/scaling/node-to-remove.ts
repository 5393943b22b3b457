/** Which control planes are to be replaced, and who goes first. */

import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import type { Step } from '../../../shared/controller/plan.ts';
import { DAY, SECOND } from '../../../shared/core/clock.ts';
import { REPLACE_ANNOTATION } from '../../../shared/core/names.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { Unhealthy } from '../../../shared/store/table/control-plane.ts';
import type { OwnAction } from '../actions.ts';
import { certificateExpiry, votingSince } from '../etcd/membership.ts';
import { failedChecksOn } from '../health/checks.ts';
import { deleteState, findState, saveState } from '../state/records.ts';
import { type ControlPlane, inService, memberOf, nodeOf } from '../state/world.ts';
import { reasonToRoll, rollout } from '../upgrade/rollout.ts';

/** A day more than the 30 promised, for the replacement itself. */
const RENEW_AHEAD = 31 * DAY;
const LONGER_THAN_AN_ELECTION = 30 * SECOND;

export function isReplaceRequested(world: ControlPlane, instance: Instance): boolean {
  const annotations = nodeOf(world, instance)?.annotations ?? {};
  return (
    REPLACE_ANNOTATION in annotations || world.replaceRequests.some(({ instanceId }) => instanceId === instance.id)
  );
}

/** When half or more are NotReady, the fault is not theirs, and a new machine would have it too. */
export function isMinorityNotReady(world: ControlPlane, instance: Instance): boolean {
  const serving = inService(world);
  const ready = serving.filter((each) => nodeOf(world, each)?.isReady);
  return nodeOf(world, instance)?.isReady === false && ready.length > serving.length / 2;
}

function unhealthySign(world: ControlPlane, instance: Instance): Unhealthy['sign'] | undefined {
  const member = memberOf(world, instance.id);
  if (!member) return undefined;
  return !member.isHealthy
    ? 'member'
    : isMinorityNotReady(world, instance) || hasNoNode(world, instance)
      ? 'node'
      : undefined;
}

/** A kubelet registers only as it starts. A new machine's would, however many Nodes have been deleted. */
function hasNoNode(world: ControlPlane, instance: Instance): boolean {
  return !isUnknown(world.nodes) && !nodeOf(world, instance);
}

export function recordUnhealthy(world: ControlPlane, instance: Instance): Step<OwnAction> {
  const noted = findState(world, 'sickness', instance.id);
  const sign = unhealthySign(world, instance);
  if (sign === noted?.sign) return undefined;
  return sign
    ? saveState({ about: 'sickness', instanceId: instance.id, sign, since: world.now })
    : noted && deleteState(noted);
}

function hasShown(world: ControlPlane, instance: Instance, sign: Unhealthy['sign'], duration: number): boolean {
  const noted = findState(world, 'sickness', instance.id);
  return noted?.sign === sign && world.now - noted.since >= duration && unhealthySign(world, instance) === sign;
}

export function isUnhealthy(world: ControlPlane, instance: Instance): boolean {
  return hasShown(world, instance, 'node', world.spec.timers.unhealthyAfter);
}

export function hasLostItsMember(world: ControlPlane, instance: Instance): boolean {
  return hasShown(world, instance, 'member', LONGER_THAN_AN_ELECTION);
}

export function reasonToReplace(world: ControlPlane, instance: Instance): string | undefined {
  if (isUnhealthy(world, instance)) return hasNoNode(world, instance) ? 'it has no Node' : 'its Node is not Ready';
  if (isReplaceRequested(world, instance)) return 'on request';
  const expiresAt = certificateExpiry(world, instance.id);
  return world.now >= expiresAt - RENEW_AHEAD ? 'its certificates are about to expire' : reasonToRoll(world, instance);
}

/** Each of `ranks` outweighs all that follow it. Among equals, the oldest in the fullest zone goes first. */
export function nextToRemove(world: ControlPlane): Instance | undefined {
  const serving = inService(world);
  const { outdated } = rollout(world);
  function urgency(instance: Instance): number {
    const isDue = reasonToReplace(world, instance) !== undefined;
    // The preflight leaves out only the one that goes, so a fault would block all the others.
    const blocksOthers = isDue && failedChecksOn(world, instance).length > 0;
    const ranks = [
      isUnhealthy(world, instance),
      blocksOthers,
      isReplaceRequested(world, instance),
      isDue,
      outdated.has(instance.id),
    ];
    return ranks.reduce((sum, holds) => 2 * sum + Number(holds), 0);
  }
  const company = ({ zone }: Instance): number => serving.filter((other) => other.zone === zone).length;
  const age = ({ id }: Instance): number => world.now - votingSince(world, id);
  return serving.toSorted((a, b) => urgency(b) - urgency(a) || company(b) - company(a) || age(b) - age(a))[0];
}
