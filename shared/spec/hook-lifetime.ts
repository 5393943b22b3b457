import { HOUR } from '../core/clock.ts';

const LONGEST = 48 * HOUR;
const MAX_TIMEOUTS = 100;

/** Auto Scaling ends a hook after this long, whatever its heartbeats. */
export function hookLifetime({ hookTimeout }: { readonly hookTimeout: number }): number {
  return Math.min(LONGEST, MAX_TIMEOUTS * hookTimeout);
}
