import type { Instance } from '../../clients/aws/auto-scaling.ts';
import type { Node, NodeEvent, NodePatch, Pod, PodPatch } from '../../clients/kubernetes/types.ts';
import type { Action } from '../../controller/plan.ts';
import type { LeaveRecord } from '../../store/table/lifecycle.ts';
import type { InstanceAction } from '../state/plan.ts';

/** The Events to record on a Node for a step of its termination. */
export interface NodeEvents {
  readonly node?: Node;
  readonly events: readonly NodeEvent[];
}

interface Retry {
  /** How often it has been refused before. */
  readonly refused: number;
  /** This is a retry, and so does not count as progress. */
  readonly isRoutine?: boolean;
}

export interface Eviction extends Retry {
  readonly pod: Pod;
  readonly budgetVersion?: string;
  /** The budget that the eviction uses. Each eviction updates it, and the loser of a conflict waits half a second. */
  readonly queue?: string;
}

type OwnAction = { readonly subject: string; readonly nodeEvents?: NodeEvents } & (
  | { readonly kind: 'record-events'; readonly record: LeaveRecord }
  | ({ readonly kind: 'cordon'; readonly node: Node; readonly patch: NodePatch } & Retry)
  | { readonly kind: 'uncordon' | 'mark-out-of-service'; readonly node: Node; readonly patch: NodePatch }
  | { readonly kind: 'detach-pod' | 'reattach-pod'; readonly pod: Pod; readonly patch: PodPatch }
  | ({ readonly kind: 'evict' } & Eviction)
  | { readonly kind: 'delete-pod'; readonly pod: Pod; readonly gracePeriod: number }
  | { readonly kind: 'report-emptied'; readonly record: LeaveRecord }
  | { readonly kind: 'continue-termination'; readonly instance: Instance; readonly record: LeaveRecord }
  | { readonly kind: 'delete-node'; readonly node: Node }
  | { readonly kind: 'close-leave'; readonly record: LeaveRecord; readonly finalizers?: readonly string[] }
  | { readonly kind: 'cancel-leave'; readonly record: LeaveRecord }
);

export type LeaveAction = InstanceAction | OwnAction;

const KINDS: Record<OwnAction['kind'], true> = {
  'record-events': true,
  cordon: true,
  uncordon: true,
  'mark-out-of-service': true,
  'detach-pod': true,
  'reattach-pod': true,
  evict: true,
  'delete-pod': true,
  'report-emptied': true,
  'continue-termination': true,
  'delete-node': true,
  'close-leave': true,
  'cancel-leave': true,
};

/** False for the actions that joins and terminations share. */
export function isLeaveAction(action: Action): action is OwnAction {
  return Object.hasOwn(KINDS, action.kind);
}
