import type { ScriptResult } from '../hardware.ts';

export const MAX_STDOUT = 24_000;
export const MAX_STDERR = 8000;

const MAX_COMBINED = 2500;
const ERROR_TITLE = '\n----------ERROR-------\n';

/** Both streams in one short text, as the agent reports them. Each keeps its start, and at least half the room. */
export function combinedOutput({ stdout, stderr }: ScriptResult): string {
  const title = stderr ? ERROR_TITLE : '';
  const room = MAX_COMBINED - title.length;
  const out = cut(stdout, Math.max(room / 2, room - stderr.length), '\n---Output truncated---');
  return out + title + cut(stderr, room - out.length, '\n---Error truncated----');
}

function cut(text: string, room: number, mark: string): string {
  return text.length <= room ? text : text.slice(0, room - mark.length) + mark;
}
