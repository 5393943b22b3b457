/** What a stack's status in CloudFormation tells Muster. */

/** An update has begun, and has been neither completed nor undone. What it has published may yet be taken back. */
export function isStackUpdating(status: string): boolean {
  return /^UPDATE_(ROLLBACK_)?(IN_PROGRESS|FAILED)$/.test(status);
}

/** Nothing is under way, not even a clean-up, so every resource that the stack has is there. */
export function isStackComplete(status: string): boolean {
  return status.endsWith('_COMPLETE');
}

/** The stack is to stay, as its template has it. A creation counts, since it waits in turn for the cluster to settle. */
export function isStackSteady(status: string): boolean {
  return status === 'CREATE_IN_PROGRESS' || (isStackComplete(status) && !isStackDoomed(status));
}

/** Of a creation or of an update. */
export function isStackRollingBack(status: string): boolean {
  return status.includes('ROLLBACK');
}

export function isCreationRollingBack(status: string): boolean {
  return status === 'ROLLBACK_IN_PROGRESS';
}

/** Its deletion, or the rollback of its creation, has begun, however far that has got. */
export function isStackDoomed(status: string): boolean {
  return /^(DELETE|ROLLBACK)_/.test(status);
}

export function isStackBeingRemoved(status: string): boolean {
  return status === 'DELETE_IN_PROGRESS' || isCreationRollingBack(status);
}

/** CloudFormation is removing some of its resources, or has stopped half-way through that. */
export function mayHaveLostResources(status: string): boolean {
  return isStackBeingRemoved(status) || /CLEANUP_IN_PROGRESS$|^(DELETE|ROLLBACK)_FAILED$/.test(status);
}
