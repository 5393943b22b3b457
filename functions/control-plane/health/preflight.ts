/** What must hold before any voluntary change. */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { act, combine, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import { instancesOf } from '../../../shared/nodes/state/cluster-state.ts';
import { isLaunching, isTerminating } from '../../../shared/nodes/state/lifecycle-state.ts';
import type { OwnAction } from '../actions.ts';
import { awaitSnapshot } from '../etcd/snapshot.ts';
import { findState } from '../state/records.ts';
import { awaitResume, type ControlPlane, inService, instanceOf, isGone, memberOf, nodeOf } from '../state/world.ts';
import { failedChecks } from './checks.ts';

export interface Change {
  readonly subject: string;
  /** Like `replacing i-0a1b2c`. */
  readonly what: string;
  /** Left out of the checks. */
  readonly toRemove?: Instance;
  /** A repair skips the health checks, since other faults may clear only after it. */
  readonly isRepair?: boolean;
}

/** Kubernetes keeps an Event for an hour. */
const WARN_AGAIN_AFTER = 30 * MINUTE;

/** Undefined once the change may be made. */
export function awaitPreflight(world: ControlPlane, change: Change): Step<OwnAction> {
  const { subject, what, isRepair } = change;
  return (
    awaitResume(world, subject, what) ??
    preflight(world, change) ??
    (isRepair ? undefined : awaitSnapshot(world, subject, `before ${what}`))
  );
}

function preflight(world: ControlPlane, { subject, what, toRemove, isRepair }: Change): Step<OwnAction> {
  const busy = lifecyclesInProgress(world);
  const faults = isRepair ? [] : failedChecks(world, toRemove);
  const message = `${what} waits: ${[...busy, ...faults].join('; ')}`;
  if (faults.length > 0) return combine([waitFor(subject, 'preflight-failed', message), warn(world, subject, message)]);
  return busy.length > 0 ? waitFor(subject, 'membership-changing', message) : undefined;
}

function lifecyclesInProgress(world: ControlPlane): string[] {
  const instances = instancesOf(world, 'control-plane');
  const joining = new Set([...world.joins, ...instances.filter(isLaunching)].map(({ id }) => id));
  const leaving = new Set([
    ...world.terminations.flatMap(({ id, record }) => (record && !hasLeftEtcdAndEc2(world, id) ? [id] : [])),
    ...instances.filter(isTerminating).map(({ id }) => id),
  ]);
  return [...[...joining].map((id) => `${id} is joining`), ...[...leaving].map((id) => `${id} is leaving`)];
}

/** Only its Node can be left, and Kubernetes may never let that be deleted. */
function hasLeftEtcdAndEc2(world: ControlPlane, id: string): boolean {
  return isGone(world, id) && !instanceOf(world, id) && !isUnknown(world.members) && !memberOf(world, id);
}

function warn(world: ControlPlane, subject: string, message: string): Step<OwnAction> {
  const last = findState(world, 'warning');
  if (last?.message === message && world.now - last.at < WARN_AGAIN_AFTER) return undefined;
  const nodes = inService(world).flatMap((instance) => nodeOf(world, instance) ?? []);
  const node = nodes.find(({ name }) => name === subject) ?? nodes[0];
  return node && act({ kind: 'warn', subject, node, message });
}
