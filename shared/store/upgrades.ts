/** What an earlier release stored is brought up to date here, and nowhere else. */
import type { TableReader, Write } from '../clients/aws/table.ts';
import { fingerprintId } from '../spec/revisions/fingerprints.ts';
import { OVERRIDE_PREFIX } from '../spec/revisions/hashes.ts';
import { platformOf, revisionOf } from '../spec/revisions/revision.ts';
import { type GroupSpec, groupNamed, type Spec } from '../spec/spec.ts';
import { fingerprints, putFingerprints, stableRevisions } from './table/revisions.ts';

/** The first release stored no revisions, so its last settings are taken as the stable ones. */
export async function backfillRevisions(table: TableReader, spec: Spec, next: Spec): Promise<Write[]> {
  const last = spec.groups.at(-1);
  if (!last || (await fingerprints.get(table, fingerprintId(last.name, 'nodeHash', last.nodeHash)))) return [];
  const groups = spec.groups.map((group) => withOverridesOf(next, group));
  const stables = groups.map((group) => {
    const stable = { group: group.name, revision: revisionOf(spec, group), platform: platformOf(group) };
    return stableRevisions(group.role).put(group.name, stable);
  });
  return [...stables, ...putFingerprints({ ...spec, groups })];
}

/** The first release recorded no launch template overrides either. Its nodes are assumed to have the current ones. */
function withOverridesOf(next: Spec, group: GroupSpec): GroupSpec {
  const digests = Object.entries(groupNamed(next, group.name)?.digests ?? {});
  const overrides = digests.filter(([key]) => key.startsWith(OVERRIDE_PREFIX));
  return { ...group, digests: { ...group.digests, ...Object.fromEntries(overrides) } };
}
