import type { Settings, Sizes } from './settings.ts';

export type LifecycleState =
  | 'Pending'
  | 'Pending:Wait'
  | 'Pending:Proceed'
  | 'InService'
  | 'EnteringStandby'
  | 'Standby'
  | 'Detaching'
  | 'Terminating'
  | 'Terminating:Wait'
  | 'Terminating:Proceed'
  | `Warmed:${'Pending' | 'Pending:Wait' | 'Pending:Proceed' | 'Stopped'}`;

export const PROCESSES = [
  'Launch',
  'Terminate',
  'AddToLoadBalancer',
  'AlarmNotification',
  'AZRebalance',
  'HealthCheck',
  'InstanceRefresh',
  'ReplaceUnhealthy',
  'ScheduledActions',
] as const;
export type Process = (typeof PROCESSES)[number];

export const GROUP_TAG = 'aws:autoscaling:groupName';

export interface GroupInstance {
  readonly id: string;
  readonly zone: string;
  readonly type: string;
  readonly template: { readonly id: string; readonly version: number };
  readonly state: LifecycleState;
  readonly health: 'Healthy' | 'Unhealthy';
  readonly isProtected: boolean;
}

/** A group as it stood when it was read. */
export interface GroupState extends Settings, Required<Sizes> {
  readonly name: string;
  readonly arn: string;
  readonly createdAt: number;
  readonly zones: readonly string[];
  readonly suspended: readonly Process[];
  readonly instances: readonly GroupInstance[];
  readonly warmPool?: { readonly size: number; readonly instances: readonly GroupInstance[] };
}

export function isTerminating({ state }: GroupInstance): boolean {
  return state.startsWith('Terminating');
}

export function isLaunching({ state }: GroupInstance): boolean {
  return state.startsWith('Pending');
}

/** Whether it counts towards the desired capacity. Only such an instance is checked. */
export function isCounted({ state }: GroupInstance): boolean {
  return state === 'InService' || state.startsWith('Pending');
}
