/** The API server, webhooks and Helm quote what they refuse. This keeps a Secret's values out of such errors. */
import { isMapping } from '../../core/documents.ts';

const REDACTED = '[redacted]';
/** A shorter value is replaced only where it is a whole word, or it would garble the rest. */
const MIN_SUBSTRING_LENGTH = 8;
/** The API server prints a value of the wrong type in Go's notation, which no search for that value would find. */
const WRONG_TYPE = /(?<=expected \w+, got )&.*/g;
const SENSITIVE_KEY = /pass|secret|token|key|credential/i;

/** Every value in the Secrets among these objects, except their type and metadata. That covers misspelt fields too. */
export function secretValuesIn(objects: readonly Readonly<Record<string, unknown>>[]): string[] {
  return objects
    .filter(({ kind }) => kind === 'Secret')
    .flatMap(({ apiVersion: _version, kind: _kind, metadata: _metadata, type: _type, ...fields }) => [
      ...leavesOf(fields),
      ...leavesOf(fields.data).map((value) => Buffer.from(value, 'base64').toString()),
    ]);
}

/** The chart values whose keys suggest that they end up in a Secret. */
export function sensitiveValuesIn(values: unknown): string[] {
  if (!isMapping(values) && !Array.isArray(values)) return [];
  return Object.entries(values).flatMap(([key, value]) =>
    SENSITIVE_KEY.test(key) ? leavesOf(value) : sensitiveValuesIn(value),
  );
}

export function redact(message: string, values: readonly string[]): string {
  // Go's JSON writes &, < and > as escapes.
  const text = message.replace(/\\u00(?:26|3c|3e)/g, (written) => JSON.parse(`"${written}"`));
  const forms = values.flatMap((value) => [value, quoted(value), quoted(quoted(value)), toBase64(value)]);
  const patterns = [...new Set(forms)]
    .filter((form) => form.trim() !== '' && text.includes(form))
    .toSorted((a, b) => b.length - a.length);
  const redacted = patterns.reduce(redactForm, text);
  return text.includes('Kind=Secret') ? redacted.replace(WRONG_TYPE, REDACTED) : redacted;
}

function redactForm(text: string, form: string): string {
  if (form.length >= MIN_SUBSTRING_LENGTH) return text.replaceAll(form, REDACTED);
  return text.replace(new RegExp(`(?<!\\w)${form.replace(/\W/g, '\\$&')}(?!\\w)`, 'g'), REDACTED);
}

function leavesOf(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(leavesOf) : [];
}

function quoted(value: string): string {
  return JSON.stringify(value).slice(1, -1);
}

function toBase64(value: string): string {
  return Buffer.from(value).toString('base64');
}
