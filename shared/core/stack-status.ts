/** Predicates on a CloudFormation stack's status. */

/** An update has begun, and has neither completed nor finished rolling back. What it published may still be undone. */
export function isStackUpdating(status: string): boolean {
  return /^UPDATE_(ROLLBACK_)?(IN_PROGRESS|FAILED)$/.test(status);
}

/** Nothing is under way, not even a clean-up, so every resource that the stack has is there. */
export function isStackComplete(status: string): boolean {
  return status.endsWith('_COMPLETE');
}

/** The stack matches its template and is not being removed. A creation counts, since it waits for the cluster. */
export function isStackSteady(status: string): boolean {
  return status === 'CREATE_IN_PROGRESS' || (isStackComplete(status) && !hasRemovalBegun(status));
}

/** Covers the rollback of a creation and of an update. */
export function isStackRollingBack(status: string): boolean {
  return status.includes('ROLLBACK');
}

export function isCreationRollingBack(status: string): boolean {
  return status === 'ROLLBACK_IN_PROGRESS';
}

/** Its deletion, or the rollback of its creation, has begun, however far that has got. */
export function hasRemovalBegun(status: string): boolean {
  return /^(DELETE|ROLLBACK)_/.test(status);
}

export function isStackBeingRemoved(status: string): boolean {
  return status === 'DELETE_IN_PROGRESS' || isCreationRollingBack(status);
}

/** CloudFormation is removing some of its resources, or has stopped half-way through that. */
export function mayHaveLostResources(status: string): boolean {
  return isStackBeingRemoved(status) || /CLEANUP_IN_PROGRESS$|^(DELETE|ROLLBACK)_FAILED$/.test(status);
}
