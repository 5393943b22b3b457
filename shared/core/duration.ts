import { DAY, HOUR, MINUTE, SECOND } from './clock.ts';

const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND };
export const DURATION_PATTERN = /^(?=\d)(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/;

/** Reads `90s`, `15m` or `1h30m` as milliseconds. */
export function parseDuration(text: string): number {
  const match = DURATION_PATTERN.exec(text);
  if (!match) throw new Error(`"${text}" is not a duration: write it like 90s, 15m or 1h30m`);
  return Object.values(UNITS).reduce((sum, unit, index) => sum + Number(match[index + 1] ?? 0) * unit, 0);
}

export function formatDuration(duration: number): string {
  let rest = Math.max(0, duration);
  let text = '';
  for (const [suffix, unit] of Object.entries(UNITS)) {
    if (rest >= unit) text += `${Math.floor(rest / unit)}${suffix}`;
    rest %= unit;
  }
  return text || '0s';
}
