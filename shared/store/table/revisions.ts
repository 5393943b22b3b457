/** Each group's stable revision, and the fingerprints of earlier settings. */
import * as z from 'zod/mini';
import type { Write } from '../../clients/aws/table.ts';
import type { Role } from '../../core/names.ts';
import { type Fingerprint, fingerprintsOf } from '../../spec/revisions/fingerprints.ts';
import type { Revision } from '../../spec/revisions/revision.ts';
import type { Spec } from '../../spec/spec.ts';
import { type CopiedCollection, copiedCollection } from '../collection.ts';
import { type FieldsOf, mapping, type Stored } from '../format.ts';

const revisionSchema = z.object({
  id: z.string(),
  cluster: mapping<Revision['cluster']>(),
  group: mapping<Revision['group']>(),
} satisfies FieldsOf<Revision>);

/** The last settings and image with which a machine of the group became a node. Stored under the group's name. */
const stableSchema = z.object({
  group: z.string(),
  revision: revisionSchema,
  imageId: z.optional(z.string()),
  /** The architecture and root device that the image needs. */
  platform: z.optional(z.string()),
  /** Muster has written the group's image parameter, and keeps it up to date from then on. */
  hasFallenBack: z.optional(z.boolean()),
});
export type Stable = Stored<typeof stableSchema>;

const fingerprintSchema = z.object({
  written: z.record(z.string(), z.string()),
  effective: z.record(z.string(), z.string()),
} satisfies FieldsOf<Fingerprint>);

export const stableRevisions = (role: Role): CopiedCollection<Stable> =>
  copiedCollection(`stable#${role}`, stableSchema);
export const fingerprints = copiedCollection('fingerprint', fingerprintSchema);

export function putFingerprints(spec: Spec): Write[] {
  return [...fingerprintsOf(spec)].map(([id, fingerprint]) => fingerprints.put(id, fingerprint));
}
