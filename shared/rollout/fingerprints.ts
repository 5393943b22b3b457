/** A machine carries two hashes of the settings that it got. The table says what each stood for, setting by setting. */
import type { TableReader, Write } from '../clients/table.ts';
import { isUnknown } from '../observed.ts';
import { contentHash, isMachineSetting } from '../spec/hash.ts';
import { nodeSettingsOf } from '../spec/nodes.ts';
import type { GroupSpec, Spec } from '../spec/spec.ts';
import { type Fingerprint, fingerprints } from '../store/table/revisions.ts';
import { MEANINGS } from './meanings.ts';
import type { Candidate } from './outdated.ts';
import { nodeHashOf } from './revision.ts';

const PARTS = ['machineHash', 'nodeHash'] as const;
export type Part = (typeof PARTS)[number];

/** By `fingerprintId`. */
export type Fingerprints = ReadonlyMap<string, Fingerprint | undefined>;

export function fingerprintId(group: string, part: Part, hash: string): string {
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
      return PARTS.map((part) => [fingerprintId(group.name, part, group[part]), fingerprint] as const);
    }),
  );
}

export function storingFingerprints(spec: Spec): Write[] {
  return [...fingerprintsOf(spec)].map(([id, fingerprint]) => fingerprints.put(id, fingerprint));
}

/** Those that the user has changed, to something that means something else. A default that has moved is not one. */
export function changedSettings({ written, meant }: Fingerprint, spec: Spec, group: GroupSpec, part: Part): string[] {
  return Object.keys({ ...written, ...group.digests }).filter(
    (key) =>
      isMachineSetting(key) === (part === 'machineHash') &&
      written[key] !== group.digests[key] &&
      (meant[key] === undefined || meant[key] !== meaningOf(spec, group, key)),
  );
}

export function hashesOf({ node, machine }: Candidate): Record<Part, string | undefined> {
  return { machineHash: isUnknown(machine) ? undefined : machine?.machineHash, nodeHash: node && nodeHashOf(node) };
}

/** Reads nothing while every machine has its group's present hashes. */
export async function readFingerprints(
  table: TableReader,
  { groups }: Spec,
  candidates: readonly Candidate[],
): Promise<Fingerprints> {
  const ids = candidates.flatMap((candidate) => {
    const group = groups.find(({ name }) => name === candidate.instance.group);
    const hashes = hashesOf(candidate);
    return PARTS.flatMap((part) => {
      const hash = hashes[part];
      return group && hash && hash !== group[part] ? fingerprintId(group.name, part, hash) : [];
    });
  });
  return new Map(
    await Promise.all([...new Set(ids)].map(async (id) => [id, await fingerprints.get(table, id)] as const)),
  );
}

function meaningOf(spec: Spec, group: GroupSpec, key: string): string | undefined {
  const node = nodeSettingsOf(spec, { role: group.role, group: group.name });
  return MEANINGS[key] && contentHash(MEANINGS[key]({ spec, group, node }));
}
