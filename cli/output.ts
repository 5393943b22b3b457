/** Formatting that the commands share. */
import Table from 'cli-table3';
import { describePause, howToResume, type PauseStatus } from '../shared/api/viewer.ts';
import { formatDuration } from '../shared/core/duration.ts';

type Rows = readonly (readonly (string | number)[])[];

const NO_BORDERS = Object.fromEntries(
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid middle'
    .split(' ')
    .map((part) => [part, '']),
);

export function table(rows: Rows): string {
  const output = new Table({
    chars: NO_BORDERS,
    style: { 'padding-left': 0, 'padding-right': 2, border: [], head: [] },
  });
  output.push(...rows.map((row) => [...row]));
  return output.toString().replace(/ +$/gm, '');
}

export function section(title: string, rows: Rows): string[] {
  return rows.length === 0 ? [] : [`${title}\n${table(rows).replace(/^/gm, '  ')}`];
}

export function list(title: string, lines: readonly string[]): string[] {
  const rows = lines.map((line) => [line]);
  return section(title, rows);
}

export function elapsed(from: string, to: string): string {
  return formatDuration(Date.parse(to) - Date.parse(from));
}

export function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Ends the sentence that confirms a request: it names the pause that delays the work, or says how to follow it. */
export function whenItStarts({ heldBy }: { readonly heldBy?: PauseStatus }, comma = ','): string {
  if (!heldBy) return '. Follow it with "muster status --wait".';
  return `${comma} after "${howToResume(heldBy)}": ${describePause(heldBy)}.`;
}

export function print(answer: object, { json }: { readonly json?: boolean }, text: string): void {
  console.log(json ? JSON.stringify(answer, undefined, 2) : text);
}
