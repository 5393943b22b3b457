/** Which workers are sick enough to repair, and when sickness says more about the cluster than about them. */

import { blockIfPausedOrHeld } from '../../../shared/controller/disruption.ts';
import { act, CLUSTER, combine, EMPTY_PLAN, type Plan, type Step, waitFor } from '../../../shared/controller/plan.ts';
import { MINUTE, SECOND } from '../../../shared/core/clock.ts';
import { formatDuration } from '../../../shared/core/duration.ts';
import { NOT_INITIALISED } from '../../../shared/nodes/state/cluster-state.ts';
import type { ReconcileAction } from '../actions.ts';
import { type GroupMember, hasNoNetworkYet, isEstablished, machineState, type World } from '../state/world.ts';

const MAX_UNHEALTHY = 0.4;
/** Time for kubelets to find an API that has come back. */
const MAX_WATCH = 2 * MINUTE;
const CONFIRM_INTERVAL = 50 * SECOND;
/** Two scheduled passes have been missed, and anything may have happened meanwhile. */
const FORGOTTEN_AFTER = 150 * SECOND;

export interface Health {
  /** Why no Node's condition can be believed. */
  readonly outage?: string;
  /** The workers to repair, each with the reason. */
  readonly repairs: ReadonlyMap<string, string>;
  readonly plan: Plan<ReconcileAction>;
}

export function assessHealth(world: World): Health {
  const outage = world.apiError?.unknown ?? commonFailure(world);
  const repairs = new Map<string, string>();
  const steps: Step<ReconcileAction>[] = [announce(world, outage)];
  for (const workers of Map.groupBy(world.workers, ({ group }) => group).values()) {
    const suspension = outage ? undefined : overCap(world, workers);
    steps.push(suspension);
    for (const worker of workers) {
      // One in flight counts against the cap, so it must be allowed to end.
      const isSuspended = outage || (suspension && worker.replacement?.urgency !== 'repair');
      const symptom = isSuspended ? undefined : unhealthyReason(world, worker);
      const { step, isDue } = symptom ? examine(world, worker, symptom) : { step: clear(worker), isDue: false };
      steps.push(step);
      if (symptom && isDue) repairs.set(worker.id, symptom.text);
    }
  }
  return { outage, repairs, plan: combine(steps) };
}

function announce({ apiError, workers }: World, outage: string | undefined): Step<never> {
  if (!outage || apiError === NOT_INITIALISED || !workers.some(isEstablished)) return undefined;
  return waitFor(CLUSTER, 'repair-suspended', `no worker is repaired: ${outage}`);
}

/** A control plane's kubelet uses its own API server, so it stays Ready when every other has lost its way there. */
function commonFailure(world: World): string | undefined {
  const workers = world.workers.filter(isEstablished);
  const witnesses = workers.length > 1 ? world.workers : world.members;
  if (workers.length === 0 || hasNoNetworkYet(world) || witnesses.some(({ node }) => node?.isReady)) return undefined;
  return 'none is Ready, so look for a common cause, such as their route to the API';
}

function overCap(world: World, workers: readonly GroupMember[]): Step<never> {
  const unhealthy = workers.filter((each) => each.replacement?.urgency === 'repair' || unhealthyReason(world, each));
  const [first] = unhealthy;
  if (!first || unhealthy.every(({ replacement }) => replacement?.urgency === 'repair')) return undefined;
  const size = Math.max(Math.min(first.group.desired, workers.filter(isEstablished).length), unhealthy.length);
  if (unhealthy.length <= Math.max(1, size * MAX_UNHEALTHY)) return undefined;
  const count = `${unhealthy.length} of its ${size} nodes are unhealthy or under repair, which is more than 40%`;
  return waitFor(first.group.name, 'repair-suspended', `${count}: look for a common cause, or use "muster replace"`);
}

interface Symptom {
  readonly text: string;
  /** Absent when only the lane's own watch can tell. */
  readonly since?: number;
}

export function unhealthyReason(world: World, worker: GroupMember): Symptom | undefined {
  const { node, hasForeignNode } = worker;
  if (!isEstablished(worker) || hasForeignNode || node?.isReady || world.apiError) return undefined;
  if (machineState(worker)?.startsWith('stop')) return { text: 'its machine is stopped', since: 0 };
  if (!node) return { text: 'it is in service without a Node' };
  return hasNoNetworkYet(world) ? undefined : { text: 'its Node is not Ready', since: node.conditionSince };
}

/** A suspicion is kept only while repair is possible, so its age is how long that has been so. */
function examine(
  world: World,
  worker: GroupMember,
  { text, since }: Symptom,
): { step: Plan<ReconcileAction>; isDue: boolean } {
  const { id, group, unhealthy } = worker;
  const { now, spec, init } = world;
  const paused = blockIfPausedOrHeld(world, { subject: id, what: `${text}; its repair`, group: group.name });
  if (paused) return { step: combine([clear(worker), paused]), isDue: false };

  const { unhealthyAfter } = spec.timers;
  // A whole restore can fall between two passes.
  const unbrokenSince = Math.max(now - FORGOTTEN_AFTER, init?.recovery?.restored?.at ?? 0);
  const standing = unhealthy?.of === 'sickness' && unhealthy.seenAt > unbrokenSince ? unhealthy : undefined;
  const seen = { instanceId: id, of: 'sickness', since: standing?.since ?? now, seenAt: now } as const;
  const isFresh = standing && now - standing.seenAt < CONFIRM_INTERVAL;
  const note = isFresh ? EMPTY_PLAN : act({ kind: 'record-unhealthy', subject: id, unhealthy: seen, isRoutine: true });
  const due = Math.max((since ?? seen.since) + unhealthyAfter, seen.since + Math.min(unhealthyAfter, MAX_WATCH));
  if (now >= due) return { step: note, isDue: true };
  const detail = `${text}, and it is replaced if that lasts (timers.unhealthyAfter is ${formatDuration(unhealthyAfter)})`;
  return { step: combine([note, waitFor(id, 'node-not-ready', detail, due)]), isDue: false };
}

function clear({ id, unhealthy }: GroupMember): Step<ReconcileAction> {
  return unhealthy && act({ kind: 'clear-unhealthy', subject: id });
}
