/** Where the audit logs of control-plane nodes that have left are kept. */
import { snapshotId } from './clients/snapshots.ts';

export const AUDIT_LOG_PREFIX = 'audit/';
export const AUDIT_LOG_DAYS = 90;

export function auditLogKey(instanceId: string, at: number): string {
  return `${AUDIT_LOG_PREFIX}${snapshotId({ takenAt: at })}_${instanceId}.tar.gz`;
}
