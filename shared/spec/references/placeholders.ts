/**
 * A CDK reference in a node setting has no value until the deploy. Until then a plain word holds its place, which the
 * settings' schema accepts, and the value travels apart from the JSON. The admin function puts the two together.
 */
import { contentHash, isMapping } from '../../core/documents.ts';

/** The references' values, by their names. */
export type References = Readonly<Record<string, string>>;

const PREFIXES = { text: 'cdkreft', number: 'cdkrefn', address: 'cdkrefa' } as const;

export type ReferenceKind = keyof typeof PREFIXES;

const PLACEHOLDER = /(?:https:\/\/(?=cdkrefa))?(cdkref[tna][0-9a-f]{10})/g;

export function referenceName(kind: ReferenceKind, identity: unknown): string {
  return PREFIXES[kind] + contentHash(identity).slice(0, 10);
}

export function placeholderOf(name: string): string {
  return name.startsWith(PREFIXES.address) ? `https://${name}` : name;
}

export function referencesIn(value: unknown): string[] {
  return [...new Set([...JSON.stringify(value).matchAll(PLACEHOLDER)].map(([, name = '']) => name))];
}

/** A placeholder stays if `valueFor` has nothing for it. */
export function replacePlaceholders(text: string, valueFor: (name: string) => string | undefined): string {
  return text.replace(PLACEHOLDER, (placeholder, name: string) => valueFor(name) ?? placeholder);
}

/** CloudFormation passes every number as text. */
export function fillText(text: string, values: References): string | number {
  const filled = replacePlaceholders(text, (name) => values[name]);
  const isNumber = text.startsWith(PREFIXES.number) && Object.hasOwn(values, text) && /^-?[\d.]+$/.test(filled);
  return isNumber ? Number(filled) : filled;
}

/** Changes every value in it that is neither a list nor a mapping. */
export function mapLeaves<T>(
  value: T,
  change: (leaf: unknown, path: readonly (string | number)[]) => unknown,
  path: readonly (string | number)[] = [],
): T {
  if (Array.isArray(value)) return value.map((each, index) => mapLeaves(each, change, [...path, index])) as T;
  if (!isMapping(value)) return change(value, path) as T;
  const entries = Object.entries(value).map(([key, each]) => [key, mapLeaves(each, change, [...path, key])]);
  return Object.fromEntries(entries);
}
