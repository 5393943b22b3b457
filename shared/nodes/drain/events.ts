/** Each step of a termination is recorded twice: in the instance's timeline, and as an Event on its Node. */
import type { Kubernetes } from '../../clients/kubernetes/types.ts';
import { act, type Plan, type Step } from '../../controller/plan.ts';
import { type Clock, SECOND, sleep } from '../../core/clock.ts';
import { isUnknown } from '../../core/observed.ts';
import type { WaitReason } from '../../core/wait-reasons.ts';
import type { LeaveRecord } from '../../store/table/lifecycle.ts';
import type { LeaveAction, NodeEvents } from './actions.ts';
import type { Termination } from './world.ts';

const EVENT_TYPES = {
  Draining: 'Normal',
  Cordoned: 'Normal',
  Surging: 'Normal',
  DrainBlocked: 'Normal',
  DeletingPod: 'Warning',
  Drained: 'Normal',
  DrainTimedOut: 'Warning',
  AwaitingVolumes: 'Normal',
  VolumesDetached: 'Normal',
  VolumesTimedOut: 'Warning',
  AwaitingLoadBalancers: 'Normal',
  LeftLoadBalancers: 'Normal',
  LoadBalancersTimedOut: 'Warning',
  Emptied: 'Normal',
  Terminating: 'Normal',
  OutOfService: 'Warning',
  DrainCancelled: 'Normal',
} as const;

export type Reason = keyof typeof EVENT_TYPES;

const EVENT_FOR_WAIT: Partial<Record<WaitReason, Reason>> = {
  'disruption-budget': 'DrainBlocked',
  'do-not-disrupt': 'DrainBlocked',
  'cordon-refused': 'DrainBlocked',
  paused: 'DrainBlocked',
  'volumes-attached': 'AwaitingVolumes',
  'target-draining': 'AwaitingLoadBalancers',
};

const EVENT_TIMEOUT = SECOND / 4;

export function eventsFor(at: number, { node }: Termination, reason: Reason, ...messages: string[]): NodeEvents {
  const events = messages.map((message) => ({ type: EVENT_TYPES[reason], reason, message, at }));
  return { node: isUnknown(node) ? undefined : node, events };
}

/** Saves the record, with the events added to its timeline. */
export function saveWithEvents(record: LeaveRecord, nodeEvents: NodeEvents): Plan<LeaveAction> {
  const timeline = [...record.timeline, ...nodeEvents.events.map(({ at, message }) => ({ at, text: message }))];
  const subject = `${record.instanceId} ${nodeEvents.events[0]?.reason}`;
  return act({ kind: 'record-events', subject, record: { ...record, timeline }, nodeEvents });
}

/** Records an Event once for each wait reason, in a pass that has no other action for the instance. */
export function announceWaits<A>(
  now: number,
  termination: Termination,
  record: LeaveRecord,
  step: Step<A>,
): Step<A | LeaveAction> {
  const { announced = [] } = record;
  const wait = step?.waits.find(({ reason }) => reason in EVENT_FOR_WAIT && !announced.includes(reason));
  const reason = wait && EVENT_FOR_WAIT[wait.reason];
  if (!step || !wait || !reason || step.actions.length > 0) return step;
  const nodeEvents = eventsFor(now, termination, reason, wait.detail);
  const { actions } = saveWithEvents({ ...record, announced: [...announced, wait.reason] }, nodeEvents);
  return { ...step, actions };
}

/** Best effort: an Event that fails is dropped, and a slow one is not waited for. */
export async function publishEvents({ node, events }: NodeEvents, kubernetes: Kubernetes, clock: Clock): Promise<void> {
  if (!node) return;
  const sent = new AbortController();
  void Promise.allSettled(events.map((event) => kubernetes.recordEvent(node, event))).then(() => sent.abort());
  await sleep(clock, EVENT_TIMEOUT, sent.signal);
}
