/** Puts references' values into a bash script, so that bash takes each for text. */
import { type References, replacePlaceholders } from './placeholders.ts';

/** A stretch of a script. */
interface Part {
  text: string;
  /** The quotes and brackets that it is in, the innermost last. `<<` is a here-document that bash expands. */
  readonly within: readonly string[];
  /** For a here-document: the line that ends it. */
  readonly delimiter?: string;
  /** A here-document that bash does not expand. */
  readonly isLiteral?: boolean;
}

/** Means nothing to bash, wherever it stands. Names, ARNs and most addresses are such. */
const PLAIN = /^[\w@%+=:,./-]+$/;

const EXPANSIONS = ['$((', '$(', '${', '$[', '`'];
const IN_CODE = [...EXPANSIONS, '((', '(', "$'", "'", '"'];
/** What ends each quote or bracket, and which others can begin in it. */
const SYNTAX: Readonly<Record<string, readonly [end: string | undefined, inner: readonly string[]]>> = {
  '': [undefined, IN_CODE],
  '<<': [undefined, EXPANSIONS],
  '$(': [')', IN_CODE],
  '(': [')', IN_CODE],
  '$((': ['))', [...EXPANSIONS, '(']],
  '((': ['))', [...EXPANSIONS, '(']],
  '$[': [']', EXPANSIONS],
  '${': ['}', [...EXPANSIONS, '"']],
  '`': ['`', []],
  '"': ['"', EXPANSIONS],
  "$'": ["'", []],
  "'": ["'", []],
};
/** What goes before and after a variable so that it gives its value as it is. Other places have no such way. */
const QUOTING: Readonly<Record<string, readonly [string, string]>> = {
  '': ['"', '"'],
  '$(': ['"', '"'],
  '(': ['"', '"'],
  '<<': ['', ''],
  '"': ['', ''],
  "'": [`'"`, `"'`],
};

/** A comment, a here-string's operator, or a here-document's operator and word. */
const SPECIAL = /(?<=^|[\s;&|(])#[^\n]*|<<<|<<(?<dash>-?)[ \t]*(?<word>(?:'[^']*'|"[^"]*"|[^\s;&|<>()])+)/y;

/**
 * A value that is not plain is set as a variable first, and bash never reads what a variable gives as code. So even in
 * a script whose quotes `partsOf` misreads, the value does not run.
 */
export function fillScript(script: string, values: References, setting: string): string {
  const assignments = new Set<string>();

  function fill({ text, within, delimiter, isLiteral }: Part): string {
    const filled = replacePlaceholders(text, (name) => {
      const value = values[name];
      if (value === undefined || isLiteral || PLAIN.test(value)) return value;
      const place = within.find((each) => !QUOTING[each]);
      if (place) {
        throw new Error(
          `${setting} has a reference inside ${place}, where its value would not stay text: set a variable to it first`,
        );
      }
      const [before, after] = QUOTING[within.at(-1) ?? ''] ?? [];
      assignments.add(`${name}='${value.replaceAll("'", `'\\''`)}'\n`);
      return `${before}\${${name}}${after}`;
    });
    // Inside $( ), bash also takes a line that only begins with the delimiter.
    const ends = (body: string): number =>
      body.split('\n').filter((line) => delimiter && line.trimStart().startsWith(delimiter)).length;
    if (ends(filled) <= ends(text)) return filled;
    throw new Error(
      `${setting} has a reference whose value would end its here-document: use another word than ${delimiter}`,
    );
  }

  const filled = partsOf(script, '').map(fill).join('');
  return [...assignments, filled].join('');
}

function partsOf(script: string, outermost: string): Part[] {
  let part: Part = { text: '', within: [outermost] };
  const parts = [part];
  const documents: Readonly<Record<string, string | undefined>>[] = [];
  let at = 0;
  function take(text: string, within = part.within): void {
    part.text += text;
    at += text.length;
    if (within === part.within) return;
    part = { text: '', within };
    parts.push(part);
  }

  while (at < script.length) {
    const { within } = part;
    const innermost = within.at(-1) ?? '';
    const [end, inner = []] = SYNTAX[innermost] ?? [];
    const isCode = inner === IN_CODE && !within.some((each) => each.endsWith('(('));
    const start = inner.find((each) => script.startsWith(each, at));
    SPECIAL.lastIndex = at;
    const special = isCode ? SPECIAL.exec(script) : null;
    if (script[at] === '\\' && innermost !== "'") take(script.slice(at, at + 2));
    else if (end && script.startsWith(end, at)) take(end, within.slice(0, -1));
    else if (start) take(start, [...within, start]);
    else if (special) {
      if (special.groups?.word) documents.push(special.groups);
      take(special[0]);
    } else if (isCode && script[at] === '\n') {
      take('\n');
      for (const { dash, word = '' } of documents.splice(0)) {
        const delimiter = word.replace(/['"\\]/g, '');
        const lines = script.slice(at).split(/(?<=\n)/);
        const last = lines.findIndex((line) => line.replace(dash ? /^\t+|\n/g : '\n', '') === delimiter);
        const text = lines.slice(0, last < 0 ? undefined : last + 1).join('');
        const body = word === delimiter ? partsOf(text, '<<') : [{ text, within, isLiteral: true }];
        parts.push(...body.map((each) => ({ ...each, delimiter })));
        at += text.length;
        take('', [...within]);
      }
    } else take(script.charAt(at));
  }
  return parts;
}
