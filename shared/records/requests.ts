/** What one function asks of another. The lane that does the work is the one to read each. */
import type { Write } from '../clients/table.ts';
import type { Role } from '../names.ts';
import { type Collection, collection, ifUnchanged } from './collection.ts';

/** Stored under its instance's id, until that instance is leaving. */
export interface ReplaceRequest {
  readonly instanceId: string;
  readonly group: string;
  readonly at: number;
  /** The caller's ARN. */
  readonly by?: string;
  /** Set by the lane before a step that it cannot undo. The request can then no longer be cancelled. */
  readonly isCommitted?: boolean;
}

/** Stored under its group's name. It stays, since it says nothing of later nodes. */
export interface RollRequest {
  readonly group: string;
  /** Nodes that registered until then are outdated. */
  readonly at?: number;
  /** A launch from before then no longer halts the group's rollout. */
  readonly retriedAt?: number;
}

/** A cluster has at most one, which is removed as its recovery begins. */
export interface RestoreRequest {
  /** Absent for the freshest survivor, or else the newest snapshot. */
  readonly snapshotId?: string;
  readonly at: number;
  /** The caller's ARN. */
  readonly by?: string;
}

/** Stored under its purpose, for a day. Any snapshot that was begun at or after `at` meets it. */
export interface SnapshotRequest {
  readonly purpose: string;
  readonly at: number;
}

/** A worker that `leave` is to empty while its group still holds it. Removing the record calls that off. */
export interface Condemnation {
  readonly instanceId: string;
  readonly group: string;
  readonly reason: string;
  readonly at: number;
  /** Without it, a pod that is still blocked at the deadline stays, and so does the node. */
  readonly mayForce: boolean;
  /** When the machine goes whatever Muster does. */
  readonly reclaimAt?: number;
  /** No pause stops its drain, which cannot be left to the terminate hook: Standby may have none. */
  readonly isGroupDeleted?: boolean;
}

export const replaceRequests = (role: Role): Collection<ReplaceRequest> => collection(`replace#${role}`, 1);
export const rollRequests = collection<RollRequest>('roll', 1);
export const restoreRequests = collection<RestoreRequest>('restore', 1);
export const snapshotRequests = collection<SnapshotRequest>('snapshot-request', 1);
export const condemnations = collection<Condemnation>('condemnation', 1);

/** Fails if the request has been cancelled since it was read. */
export function committing(role: Role, request: ReplaceRequest, isCommitted: boolean): Write {
  return ifUnchanged(request, replaceRequests(role).put(request.instanceId, { ...request, isCommitted }));
}
