import { hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';

export type Document = Readonly<Record<string, unknown>>;

/** File contents by relative path. */
export type Files = Readonly<Record<string, string>>;

export function isMapping(value: unknown): value is Document {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Mappings merge key by key; any other value that is set in `over` replaces the one beneath it. */
export function merge(base: Document, over: Document): Document {
  const merged = Object.entries(over).flatMap(([key, value]): [string, unknown][] => {
    if (value === undefined) return [];
    const beneath = base[key];
    return [[key, isMapping(value) ? merge(isMapping(beneath) ? beneath : {}, value) : value]];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** Depends on content alone: not on key order, nor on keys that are unset. */
export function contentHash(value: unknown): string {
  const canonical = JSON.stringify(value, (_key, inner: unknown) =>
    isMapping(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
  return hash('sha256', canonical).slice(0, 16);
}

/** The format that the node scripts unpack: a line for each file, with its path and its base64, all gzipped. */
export function packFiles(files: Files): Buffer {
  const lines = Object.entries(files).map(([path, text]) => `${path} ${Buffer.from(text).toString('base64')}\n`);
  return gzipSync(lines.join(''));
}
