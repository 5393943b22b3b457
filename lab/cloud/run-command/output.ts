import type { ScriptResult } from '../hardware.ts';

export const MAX_STDOUT = 24_000;
export const MAX_STDERR = 8000;

const MAX_COMBINED = 2500;
const ERROR_TITLE = '\n----------ERROR-------\n';

/** Both streams in one short text, as the agent reports them. Each keeps its start, and at least half the space. */
export function combinedOutput({ stdout, stderr }: ScriptResult): string {
  const title = stderr ? ERROR_TITLE : '';
  const space = MAX_COMBINED - title.length;
  const out = truncate(stdout, Math.max(space / 2, space - stderr.length), '\n---Output truncated---');
  return out + title + truncate(stderr, space - out.length, '\n---Error truncated----');
}

function truncate(text: string, space: number, mark: string): string {
  return text.length <= space ? text : text.slice(0, space - mark.length) + mark;
}
