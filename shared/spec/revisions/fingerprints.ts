/** A machine carries two hashes of its settings. A fingerprint says what a hash stood for, setting by setting. */

import { contentHash } from '../../core/documents.ts';
import { nodeSettingsOf } from '../nodes.ts';
import type { GroupSpec, Spec } from '../spec.ts';
import { EFFECTIVE_VALUES } from './effective-values.ts';
import { isMachineSetting } from './hashes.ts';

/** The hashes of a group's settings by key: as the user wrote each, and of its effective value. */
export interface Fingerprint {
  readonly written: Readonly<Record<string, string>>;
  readonly effective: Readonly<Record<string, string>>;
}

export const HASH_NAMES = ['machineHash', 'nodeHash'] as const;

export type HashName = (typeof HASH_NAMES)[number];

export function fingerprintId(group: string, part: HashName, hash: string): string {
  return `${group}#${part}#${hash}`;
}

export function fingerprintOf(spec: Spec, group: GroupSpec): Fingerprint {
  const effective = Object.keys(EFFECTIVE_VALUES).map((key) => [key, effectiveHashOf(spec, group, key)]);
  return { written: group.digests, effective: Object.fromEntries(effective) };
}

export function fingerprintsOf(spec: Spec): Map<string, Fingerprint> {
  return new Map(
    spec.groups.flatMap((group) => {
      const fingerprint = fingerprintOf(spec, group);
      return HASH_NAMES.map((part) => [fingerprintId(group.name, part, group[part]), fingerprint] as const);
    }),
  );
}

/** The settings that the user has changed to another effective value. A default that has moved does not count. */
export function changedSettings(
  { written, effective }: Fingerprint,
  spec: Spec,
  group: GroupSpec,
  part: HashName,
): string[] {
  return Object.keys({ ...written, ...group.digests }).filter(
    (key) =>
      isMachineSetting(key) === (part === 'machineHash') &&
      written[key] !== group.digests[key] &&
      (effective[key] === undefined || effective[key] !== effectiveHashOf(spec, group, key)),
  );
}

function effectiveHashOf(spec: Spec, group: GroupSpec, key: string): string | undefined {
  const node = nodeSettingsOf(spec, { role: group.role, group: group.name });
  return EFFECTIVE_VALUES[key] && contentHash(EFFECTIVE_VALUES[key]({ spec, group, node }));
}
