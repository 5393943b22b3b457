/** Lambda refuses an answer above 6 MB, and nobody reads the same sentence about thousands of instances. */
const MAX_LINES = 100;

export function abridged(lines: readonly string[]): string[] {
  if (lines.length <= MAX_LINES) return [...lines];
  return [...lines.slice(0, MAX_LINES), `and ${lines.length - MAX_LINES} more like that`];
}
