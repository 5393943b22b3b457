/** A stored field keeps its name for ever. Where the code's name differs, the two are mapped here. */
import { isMapping } from '../core/documents.ts';

type Names = Readonly<Record<string, string>>;

/** By kind of item: the name in the code, and the stored one. They apply at any depth. */
const STORED_NAMES: Readonly<Record<string, Names>> = {
  backup: { isPruned: 'isThinned' },
  'control-plane': { condition: 'ailment' },
  fingerprint: { effective: 'meant' },
  init: { firstNode: 'founder' },
  leave: { hasNoDeadline: 'isPatient', apiDownSince: 'blindSince' },
  replacement: { rollback: 'retreat' },
  report: { pendingAlarms: 'vigils', detailHash: 'news' },
};

export function encodeBody(partition: string, value: unknown): string {
  const names = storedNamesOf(partition);
  return JSON.stringify(names ? renameKeys(value, names) : value);
}

export function decodeBody(partition: string, body: string): unknown {
  const names = storedNamesOf(partition);
  const value: unknown = JSON.parse(body);
  if (!names) return value;
  return renameKeys(value, Object.fromEntries(Object.entries(names).map(([own, stored]) => [stored, own])));
}

/** A partition is a kind, perhaps with `copy#` before it and a role after it. */
function storedNamesOf(partition: string): Names | undefined {
  return STORED_NAMES[partition.replace(/^copy#|#.*/g, '')];
}

function renameKeys(value: unknown, names: Names): unknown {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, names));
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [names[key] ?? key, renameKeys(inner, names)]));
}
