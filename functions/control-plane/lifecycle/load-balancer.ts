/** Which API servers the load balancer sends requests to. */
import { isDraining } from '../../../shared/clients/aws/targets.ts';
import { act, combine, type Step, waitFor, waitForSource } from '../../../shared/controller/plan.ts';
import { isUnknown, knownOrNone } from '../../../shared/core/observed.ts';
import { isRestoring, isServing } from '../../../shared/store/table/cluster.ts';
import type { OwnAction } from '../actions.ts';
import { type ControlPlane, inService } from '../state/world.ts';

export function isTarget({ targets }: ControlPlane, address: string | undefined): boolean {
  return knownOrNone(targets).some((target) => target.address === address && !isDraining(target));
}

export function ensureTarget(world: ControlPlane, subject: string, address: string): Step<OwnAction> {
  if (isUnknown(world.targets)) return waitForSource(subject, world.targets);
  return isTarget(world, address) ? undefined : act({ kind: 'register-target', subject, address });
}

export function deregisterTarget({ targets }: ControlPlane, subject: string, address?: string): Step<OwnAction> {
  if (isUnknown(targets)) return waitForSource(subject, targets);
  const target = targets.find((each) => each.address === address && !isDraining(each));
  return target && act({ kind: 'deregister-target', subject, address: target.address });
}

/** A new target takes minutes to turn healthy, and until one has, the old one is the only way to the API. */
export function leaveLoadBalancer(world: ControlPlane, subject: string, address: string): Step<OwnAction> {
  const { targets } = world;
  if (isUnknown(targets)) return waitForSource(subject, targets);
  const own = targets.find((target) => target.address === address);
  if (!own) return undefined;
  if (isDraining(own)) return waitFor(subject, 'target-draining', 'the load balancer is draining its connections');
  const isOnlyWay = own.state === 'healthy' && !targets.some((other) => other !== own && other.state === 'healthy');
  if (isOnlyWay) return waitFor(subject, 'api-not-ready', 'the load balancer has no other healthy API server yet');
  return deregisterTarget(world, subject, address);
}

/**
 * Registers every control-plane node in service, and the last voter, through which its successor joins.
 * Deregisters every address that belongs to neither a member nor a joining node.
 */
export function syncTargets(world: ControlPlane): Step<OwnAction> {
  const { members, targets, joins, terminations, readyApis } = world;
  if (isUnknown(members) || isUnknown(targets) || isRestoring(world.init)) return undefined;
  const leaving = new Set(terminations.filter(({ record, hasLeft }) => record || hasLeft).map(({ id }) => id));
  const serving = inService(world).filter(({ id }) => !leaving.has(id));
  const isNeeded = (name: string): boolean =>
    serving.some(({ id }) => id === name) || (isServing(world.init) && members.length === 1);
  const wanted = members.filter(({ name, address }) => readyApis.includes(address) && isNeeded(name));
  const known = new Set([...members.map(({ address }) => address), ...joins.map(({ record }) => record?.address)]);
  return combine([
    ...wanted.map(({ name, address }) => ensureTarget(world, name, address)),
    ...targets
      .filter(({ address }) => !known.has(address))
      .map(({ address }) => deregisterTarget(world, address, address)),
  ]);
}
