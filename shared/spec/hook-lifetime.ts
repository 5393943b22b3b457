import { HOUR } from '../core/clock.ts';

const LONGEST = 48 * HOUR;
const MOST_TIMEOUTS = 100;

/** Auto Scaling ends a hook after this long, whatever its heartbeats. */
export function hookLife({ hookTimeout }: { readonly hookTimeout: number }): number {
  return Math.min(LONGEST, MOST_TIMEOUTS * hookTimeout);
}
