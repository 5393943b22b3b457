/** What is stored beside a spec, so that later ones can be compared with it and fall back to it. */
import type { TableReader, Write } from '../../shared/clients/table.ts';
import { fingerprintId, storingFingerprints } from '../../shared/rollout/fingerprints.ts';
import { platformOf, revisionOf } from '../../shared/rollout/revision.ts';
import { OVERRIDE_PREFIX } from '../../shared/spec/hash.ts';
import { type GroupSpec, groupNamed, type Spec } from '../../shared/spec/spec.ts';
import { fingerprints, stables } from '../../shared/store/table/revisions.ts';

/** The first release stored no revisions, so the settings that it leaves are taken for those that worked. */
export async function adoptingEarlierSpec(table: TableReader, spec: Spec, next: Spec): Promise<Write[]> {
  const last = spec.groups.at(-1);
  if (!last || (await fingerprints.get(table, fingerprintId(last.name, 'nodeHash', last.nodeHash)))) return [];
  const groups = spec.groups.map((group) => withOverridesOf(next, group));
  return [
    ...groups.map((group) =>
      stables(group.role).put(group.name, {
        group: group.name,
        revision: revisionOf(spec, group),
        platform: platformOf(group),
      }),
    ),
    ...storingFingerprints({ ...spec, groups }),
  ];
}

/** It did not record an app's changes to a launch template either. Its nodes are taken to have today's. */
function withOverridesOf(next: Spec, group: GroupSpec): GroupSpec {
  const digests = Object.entries(groupNamed(next, group.name)?.digests ?? {});
  const overrides = digests.filter(([key]) => key.startsWith(OVERRIDE_PREFIX));
  return { ...group, digests: { ...group.digests, ...Object.fromEntries(overrides) } };
}
