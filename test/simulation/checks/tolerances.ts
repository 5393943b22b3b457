import { MINUTE, SECOND } from '../../../shared/core/clock.ts';

/** A pass that has begun acts on what it saw, and slow answers make it long. */
export const MAX_PASS = 90 * SECOND;
/** How old the facts may be that a lane acts on, when its answers are stale and slow. */
export const MAX_STALENESS = 2 * MINUTE;
/** A report is written after each pass, and faults can keep passes from ending for some minutes. */
export const EXPLAINED_WITHIN = 6 * MINUTE;
