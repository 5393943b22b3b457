/** A machine carries two hashes of its settings. A fingerprint says what a hash stood for, setting by setting. */

import { contentHash } from '../../core/documents.ts';
import { nodeSettingsOf } from '../nodes.ts';
import type { GroupSpec, Spec } from '../spec.ts';
import { MEANINGS } from './effective-values.ts';
import { isMachineSetting } from './hashes.ts';

/** The hashes of a group's settings by key: as the user wrote each, and of its effective value. */
export interface Fingerprint {
  readonly written: Readonly<Record<string, string>>;
  readonly meant: Readonly<Record<string, string>>;
}

export const HASH_NAMES = ['machineHash', 'nodeHash'] as const;

export type HashName = (typeof HASH_NAMES)[number];

export function fingerprintId(group: string, part: HashName, hash: string): string {
  return `${group}#${part}#${hash}`;
}

export function fingerprintOf(spec: Spec, group: GroupSpec): Fingerprint {
  const meant = Object.keys(MEANINGS).map((key) => [key, meaningOf(spec, group, key)]);
  return { written: group.digests, meant: Object.fromEntries(meant) };
}

export function fingerprintsOf(spec: Spec): Map<string, Fingerprint> {
  return new Map(
    spec.groups.flatMap((group) => {
      const fingerprint = fingerprintOf(spec, group);
      return HASH_NAMES.map((part) => [fingerprintId(group.name, part, group[part]), fingerprint] as const);
    }),
  );
}

/** Those that the user has changed, to something that means something else. A default that has moved is not one. */
export function changedSettings(
  { written, meant }: Fingerprint,
  spec: Spec,
  group: GroupSpec,
  part: HashName,
): string[] {
  return Object.keys({ ...written, ...group.digests }).filter(
    (key) =>
      isMachineSetting(key) === (part === 'machineHash') &&
      written[key] !== group.digests[key] &&
      (meant[key] === undefined || meant[key] !== meaningOf(spec, group, key)),
  );
}

function meaningOf(spec: Spec, group: GroupSpec, key: string): string | undefined {
  const node = nodeSettingsOf(spec, { role: group.role, group: group.name });
  return MEANINGS[key] && contentHash(MEANINGS[key]({ spec, group, node }));
}
