/** What an earlier release stored is brought up to date here, and nowhere else. */
import type { TableReader, Write } from '../clients/aws/table.ts';
import { fingerprintId } from '../spec/revisions/fingerprints.ts';
import { OVERRIDE_PREFIX } from '../spec/revisions/hashes.ts';
import { platformOf, revisionOf } from '../spec/revisions/revision.ts';
import { type GroupSpec, groupNamed, type Spec } from '../spec/spec.ts';
import { fingerprints, putFingerprints, stableRevisions } from './table/revisions.ts';

/** The first release stored no revisions, so the settings that it leaves are taken for those that worked. */
export async function backfillRevisions(table: TableReader, spec: Spec, next: Spec): Promise<Write[]> {
  const last = spec.groups.at(-1);
  if (!last || (await fingerprints.get(table, fingerprintId(last.name, 'nodeHash', last.nodeHash)))) return [];
  const groups = spec.groups.map((group) => withOverridesOf(next, group));
  return [
    ...groups.map((group) =>
      stableRevisions(group.role).put(group.name, {
        group: group.name,
        revision: revisionOf(spec, group),
        platform: platformOf(group),
      }),
    ),
    ...putFingerprints({ ...spec, groups }),
  ];
}

/** It did not record an app's changes to a launch template either. Its nodes are taken to have today's. */
function withOverridesOf(next: Spec, group: GroupSpec): GroupSpec {
  const digests = Object.entries(groupNamed(next, group.name)?.digests ?? {});
  const overrides = digests.filter(([key]) => key.startsWith(OVERRIDE_PREFIX));
  return { ...group, digests: { ...group.digests, ...Object.fromEntries(overrides) } };
}
