/** YAML takes `12e4567` and `1.10` for numbers, and their original text is then lost. */
import { type Document, isPair, isScalar, visit } from 'yaml';
import type { YamlProblem } from './yaml-aliases.ts';

/** Under such a key the digits are a name, so each of them counts. */
const NAMES = /(tag|version|sha|commit|revision)$/i;

export function numberProblems(document: Document): YamlProblem[] {
  const flaws: YamlProblem[] = [];
  visit(document, {
    Scalar(_place, { value, source = '', range }, ancestors) {
      const pair = ancestors.at(-1);
      const key = isPair(pair) && isScalar(pair.key) ? String(pair.key.value) : '';
      if (typeof value !== 'number' || (!isLossy(value, source) && !(NAMES.test(key) && source !== String(value))))
        return;
      const message = `${source} would arrive as ${JSON.stringify(value)}; put it in quotes if it is text`;
      flaws.push({ offset: range?.[0] ?? 0, message });
    },
  });
  return flaws;
}

/** With an 8 or a 9 it cannot be octal, so the first zero belongs to an id, such as an account's. */
function isLossy(value: number, source: string): boolean {
  return Number.isNaN(value) || Math.abs(value) > Number.MAX_SAFE_INTEGER || /^0\d*[89]\d*$/.test(source);
}
