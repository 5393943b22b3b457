/**
 * Stops an API server before its etcd member is removed. It needs that member to take its address out of the
 * `kubernetes` Service, and without it would fail the requests of every pod that is connected to it.
 */
import { act, combine, dueAt, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { MINUTE } from '../../../shared/core/clock.ts';
import { INSTANCE_ID_PATTERN } from '../../../shared/core/names.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { MemberHealth } from '../../../shared/nodes/state/etcd-members.ts';
import type { OwnAction } from '../actions.ts';
import { findState, saveState } from '../state/records.ts';
import { type ControlPlane, invocationOf, isGone, machineOf } from '../state/world.ts';

/** The kubelet gives the pod 30 seconds. The rest is for Run Command. */
const SHUTDOWN_TIMEOUT = 2 * MINUTE;

/** Undefined once the API server has stopped, or cannot be stopped in time. */
export function shutDownApiServer(world: ControlPlane, member: MemberHealth): Step<OwnAction> {
  const { now } = world;
  const { name: id } = member;
  if (!mayBeServing(world, member)) return undefined;
  const shutdown = findState(world, 'shutdown', id);
  // The deadline is stored first, so that it also ends the tries of a command that cannot be sent.
  if (!shutdown) return saveState({ about: 'shutdown', instanceId: id, deadline: now + SHUTDOWN_TIMEOUT });
  const { commandId, deadline } = shutdown;
  if (now >= deadline) return undefined;
  if (!commandId) return combine([act({ kind: 'send-shutdown', subject: id, shutdown }), dueAt(deadline)]);
  const result = invocationOf(world, id, commandId);
  if (result && result.status !== 'running') return undefined;
  return waitFor(id, 'script-running', 'its API server is shutting down', deadline);
}

/** Its API server does not come back, so it must not be left as the last voter. */
export function isShuttingDown(world: ControlPlane, id: string): boolean {
  return findState(world, 'shutdown', id) !== undefined;
}

/** One missed answer from its etcd member does not prove that the API server is down. */
function mayBeServing(world: ControlPlane, { name, isLearner, isHealthy }: MemberHealth): boolean {
  const { nodes } = world;
  if (isLearner || !INSTANCE_ID_PATTERN.test(name) || isGone(world, name)) return false;
  if ((machineOf(world, name)?.state ?? 'running') !== 'running') return false;
  return isHealthy || isUnknown(nodes) || nodes.some((node) => node.name === name && node.isReady);
}
