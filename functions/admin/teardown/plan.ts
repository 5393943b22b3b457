/** Releases instances that keep CloudFormation from deleting a group. The lanes do most of this, but may be broken. */
import type { Group, Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import { isAtHook, isInService } from '../../../shared/nodes/state/lifecycle-state.ts';

export type CleanupAction =
  | { readonly kind: 'resume-termination'; readonly group: Group }
  | { readonly kind: 'unprotect' | 'terminate' | 'abandon' | 'let-go'; readonly instance: Instance };

/** CloudFormation sets a group's maximum to zero as it deletes it. No setting does, so other groups are left alone. */
export function isEmptied({ maxSize }: Group): boolean {
  return maxSize === 0;
}

export function planCleanup(groups: readonly Group[]): CleanupAction[] {
  return groups
    .filter(isEmptied)
    .flatMap((group): CleanupAction[] => [
      ...(group.suspended.includes('Terminate') ? [{ kind: 'resume-termination', group } as const] : []),
      ...group.instances.flatMap((instance) => releaseOf(instance) ?? []),
    ]);
}

function releaseOf(instance: Instance): CleanupAction | undefined {
  if (isAtHook(instance, 'launch')) return { kind: 'abandon', instance };
  if (isAtHook(instance, 'terminate')) return { kind: 'let-go', instance };
  if (instance.state === 'Standby') return { kind: 'terminate', instance };
  return isInService(instance) && instance.isProtected ? { kind: 'unprotect', instance } : undefined;
}

export function deletionBlockers(groups: readonly Group[]): string[] {
  return groups.flatMap((group) =>
    isEmptied(group)
      ? group.instances.map(({ id, state }) => `${id} is ${state}`)
      : `CloudFormation has not emptied the group ${group.name}`,
  );
}
