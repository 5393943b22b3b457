/** What only this lane keeps. All of it goes when the instance that it is about has gone. */
import { collection, copiedCollection } from '../../shared/records/collection.ts';

/** What AWS says once of an instance, and will not say again. */
export interface Notice {
  readonly instanceId: string;
  readonly kind: 'spot-warning' | 'rebalance' | 'scheduled-event';
  readonly at: number;
  /** When AWS will act. */
  readonly dueAt?: number;
  /** AWS Health's name for a scheduled event. */
  readonly code?: string;
  /** AWS has called the event off. This takes the place of the notice that announced it. */
  readonly isClosed?: boolean;
}

/** The strongest first. */
export const URGENCIES = ['urgent', 'repair', 'forced', 'voluntary', 'advised'] as const;
export type Urgency = (typeof URGENCIES)[number];

/** Written before anything is done to the instance, so that none is ever on Standby without a reason. */
export interface Replacement {
  readonly instanceId: string;
  readonly group: string;
  readonly urgency: Urgency;
  readonly reason: string;
  readonly at: number;
  /** Its successor is launched first. Otherwise it stays in service until it is terminated. */
  readonly isSurge: boolean;
  /** Its drain was called off, and is not tried again before this. */
  readonly restsUntil?: number;
  /** It was begun because the node was outdated. */
  readonly isRollout?: boolean;
  /** Its reason is a request from `muster replace`, which can be cancelled. */
  readonly isRequested?: boolean;
  readonly retreat?: Retreat;
}

/** Written before a replacement is undone, so that one that is cut short can be finished. */
export interface Retreat {
  readonly at: number;
  readonly successorId: string;
  /** The group's desired capacity before. */
  readonly desired: number;
  readonly lowersMinimum: boolean;
  /** When Muster last changed the capacity for it, if that was later. */
  readonly changedAt?: number;
}

/** The lane has itself seen the instance sick, or unlisted, in every pass between the two times. */
export interface Suspicion {
  readonly instanceId: string;
  readonly of: 'sickness' | 'absence';
  readonly since: number;
  readonly seenAt: number;
}

/** A group has launched fewer instances than it should, while a replacement waits. Stored under the group's name. */
export interface Shortfall {
  readonly group: string;
  readonly since: number;
  /** Written before the group's maximum is raised, so that it is always put back. */
  readonly raised?: { readonly from: number; readonly to: number };
}

export const notices = collection<Notice>('notice', 1);
export const replacements = copiedCollection<Replacement>('replacement', 1);
export const shortfalls = copiedCollection<Shortfall>('shortfall', 1);
export const suspicions = collection<Suspicion>('suspicion', 1);

export function noticeId({ instanceId, kind }: Notice): string {
  return `${instanceId}#${kind}`;
}
