import type { Instance } from '../../clients/aws/auto-scaling.ts';
import type { Node, NodeEvent, NodePatch, Pod, PodPatch } from '../../clients/kubernetes/types.ts';
import type { Action } from '../../controller/plan.ts';
import type { LeaveRecord } from '../../store/table/lifecycle.ts';
import type { InstanceAction } from '../state/plan.ts';

/** Steps of a departure, as its Node's Events tell them. */
export interface NodeEvents {
  readonly node?: Node;
  readonly events: readonly NodeEvent[];
}

export interface Eviction {
  readonly pod: Pod;
  readonly budgetVersion?: string;
  /** The budget that it spends from. Each such eviction rewrites that, and the loser of a race waits half a second. */
  readonly queue?: string;
  /** How often it has been refused before. */
  readonly refused: number;
  /** It is only tried again, and so is no sign that the drain moves. */
  readonly isRoutine?: boolean;
}

type OwnAction = { readonly subject: string; readonly nodeEvents?: NodeEvents } & (
  | { readonly kind: 'record-events'; readonly record: LeaveRecord }
  | ({ readonly kind: 'cordon'; readonly node: Node; readonly patch: NodePatch } & Pick<
      Eviction,
      'refused' | 'isRoutine'
    >)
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

/** False for the actions that joining shares. */
export function isLeaveAction(action: Action): action is OwnAction {
  return Object.hasOwn(KINDS, action.kind);
}
