/** An instance's lifecycle state in Auto Scaling. */
import type { LifecycleState } from '@aws-sdk/client-auto-scaling';
import type { Hook } from '../../core/names.ts';

type Listed = { readonly state: LifecycleState };

export const isLaunching = ({ state }: Listed): boolean => state.startsWith('Pending');
export const isTerminating = ({ state }: Listed): boolean => state.startsWith('Terminat');
export const isInService = (instance?: Listed): boolean => instance?.state === 'InService';

/** From the moment Standby is asked for, the instance is no part of the desired capacity. */
export const isOnStandby = ({ state }: Listed): boolean => state === 'EnteringStandby' || state === 'Standby';

export const countsTowardsCapacity = (instance: Listed): boolean => isInService(instance) || isLaunching(instance);

/** The instance is past its launch and is not changing state, so no hook is waiting. */
export const hasNoHook = ({ state }: Listed): boolean => state === 'InService' || state === 'Standby';

export function isAtHook(instance: Listed | undefined, hook: Hook): boolean {
  return instance?.state === (hook === 'launch' ? 'Pending:Wait' : 'Terminating:Wait');
}
