/** `maxSurge` and `maxUnavailable`, each a number of nodes or a percentage of the group's desired capacity. */
import { DEFAULTS } from '../defaults.ts';

export const PERCENTAGE_PATTERN = /^\s*(100|\d{1,2})\s*%\s*$/;

export interface RolloutLimits {
  readonly maxSurge: number;
  readonly maxUnavailable: number;
}

/** A percentage takes the place of its number. That is stored too, for an earlier release, and is for `minSize`. */
export interface RolloutSettings extends RolloutLimits {
  readonly maxSurgePercent?: number;
  readonly maxUnavailablePercent?: number;
}

/** Rounded as a Deployment's are. An empty group counts as one node, since it may still have one on Standby. */
export function limitsAt(settings: RolloutSettings, desired: number): RolloutLimits {
  const { maxSurgePercent: surge, maxUnavailablePercent: unavailable } = settings;
  const share = (percent: number): number => (percent * Math.max(desired, 1)) / 100;
  const maxSurge = surge === undefined ? settings.maxSurge : Math.ceil(share(surge));
  if (unavailable === undefined) return { maxSurge, maxUnavailable: settings.maxUnavailable };
  const least = maxSurge === 0 && unavailable > 0 ? 1 : 0;
  return { maxSurge, maxUnavailable: Math.max(Math.floor(share(unavailable)), least) };
}

export function resolveLimits(
  written: Partial<Record<keyof RolloutLimits, number | string>>,
  minSize: number,
): RolloutSettings {
  const { maxSurge = DEFAULTS.maxSurge, maxUnavailable = DEFAULTS.maxUnavailable } = written;
  const numberOf = (limit: number | string): number => (typeof limit === 'number' ? limit : 0);
  const percentOf = (limit: number | string): number | undefined =>
    typeof limit === 'string' ? Number.parseInt(limit, 10) : undefined;
  const percentages = { maxSurgePercent: percentOf(maxSurge), maxUnavailablePercent: percentOf(maxUnavailable) };
  const numbers = { maxSurge: numberOf(maxSurge), maxUnavailable: numberOf(maxUnavailable) };
  return { ...limitsAt({ ...numbers, ...percentages }, minSize), ...percentages };
}
