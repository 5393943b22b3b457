import { isRefusal } from '../clients/kubernetes.ts';
import { INSTANCE_ID_PATTERN } from '../names.ts';
import { isUnknown, type Observed } from '../observed.ts';

export const WAIT_REASONS = [
  'source-unknown',
  'action-failed',
  'cluster-not-initialised',
  'network-not-applied',
  'configuration-pending',
  'version-held',
  'stack-updating',
  'join-backoff',
  'agent-offline',
  'script-running',
  'node-not-ready',
  'instance-not-listed',
  'membership-changing',
  'etcd-unhealthy',
  'etcd-full',
  'api-not-ready',
  'last-voter',
  'target-draining',
  'disruption-budget',
  'pods-terminating',
  'machine-not-terminated',
  'addon-pending',
  'addon-backoff',
  'paused',
  'preflight-failed',
  'snapshot-pending',
  'no-snapshot',
  'backup-failed',
  'quorum-lost',
  'restoring',
  'partition',
  'reviving',
  'replacement-pending',
  'replacement-held',
  'rollout-pending',
  'rollout-halted',
  'repair-suspended',
  'do-not-disrupt',
  'cordon-refused',
  'pod-surging',
  'volumes-attached',
] as const;

export type WaitReason = (typeof WAIT_REASONS)[number];

export interface Wait {
  /** An instance id, an add-on, or `cluster`. */
  readonly subject: string;
  readonly reason: WaitReason;
  readonly detail: string;
  readonly deadline?: number;
}

export interface PlannedWait extends Wait {
  /** The UIDs of objects that must all be gone before it can end. */
  readonly outlasts?: readonly string[];
}

export interface Action {
  readonly kind: string;
  readonly subject: string;
  /** It recurs for as long as a wait lasts, and so is no sign that work moves. */
  readonly isRoutine?: boolean;
  /** Its planner decides when it is tried again after a failure. */
  readonly hasOwnBackoff?: boolean;
  /** Actions that name the same queue would get in each other's way, and so take turns. */
  readonly queue?: string;
}

export interface Plan<A> {
  readonly actions: readonly A[];
  readonly waits: readonly PlannedWait[];
  /** When time alone will change this plan. */
  readonly dueAt?: number;
}

/** One step of a process: undefined when it is done, so that `??` stops at the first that is not. */
export type Step<A> = Plan<A> | undefined;

export const CLUSTER = 'cluster';
export const NOTHING: Plan<never> = { actions: [], waits: [] };

export function keyOf({ kind, subject }: Action): string {
  return `${kind} ${subject}`;
}

export function act<const A>(...actions: A[]): Plan<A> {
  return { actions, waits: [] };
}

export function waitFor(subject: string, reason: WaitReason, detail: string, deadline?: number): Plan<never> {
  return { actions: [], waits: [{ subject, reason, detail, deadline }], dueAt: deadline };
}

export function waitForSource(subject: string, source: { readonly unknown: string }): Plan<never> {
  return waitFor(subject, 'source-unknown', source.unknown);
}

/** For reads that a planner can do without. An outage has a wait already, but a refusal would otherwise go unseen. */
export function reportRefusal(subject: string, ...sources: readonly Observed<unknown>[]): Step<never> {
  const refused = sources.filter(isUnknown).find(({ unknown }) => isRefusal(unknown));
  return refused && waitForSource(subject, refused);
}

export function waitForStackUpdate(subject: string, change: string, status: string): Plan<never> {
  return waitFor(subject, 'stack-updating', `${change} waits for the stack's update to end, and that is ${status}`);
}

export function dueAt(time: number): Plan<never> {
  return { ...NOTHING, dueAt: time };
}

export function combine<A>(steps: readonly Step<A>[]): Plan<A> {
  const plans = steps.filter((step) => step !== undefined);
  const times = plans.flatMap((plan) => plan.dueAt ?? []);
  return {
    actions: plans.flatMap((plan) => plan.actions),
    waits: plans.flatMap((plan) => plan.waits),
    dueAt: times.length > 0 ? times.reduce((a, b) => Math.min(a, b)) : undefined,
  };
}

/** The ids of the instances that wait. */
export function instancesAmong(waits: readonly Wait[]): string[] {
  return waits.map(({ subject }) => subject).filter((subject) => INSTANCE_ID_PATTERN.test(subject));
}
