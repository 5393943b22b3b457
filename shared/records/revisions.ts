/** What each group's machines fall back to, and what earlier settings meant. */

import type { Role } from '../names.ts';
import type { Revision } from '../rollout/revision.ts';
import { type Collection, type CopiedCollection, collection, copiedCollection } from './collection.ts';

/** The last settings and image with which a machine of the group became a node. Stored under the group's name. */
export interface Stable {
  readonly group: string;
  readonly revision: Revision;
  readonly imageId?: string;
  /** The architecture and root device that the image needs. */
  readonly platform?: string;
  /** Muster has written the group's image parameter, and so keeps it true from then on. */
  readonly hasFallenBack?: boolean;
}

/** The hashes of a group's settings by key: as the user wrote each, and of what that meant. */
export interface Fingerprint {
  readonly written: Readonly<Record<string, string>>;
  readonly meant: Readonly<Record<string, string>>;
}

export const stables = (role: Role): CopiedCollection<Stable> => copiedCollection(`stable#${role}`, 1);
export const fingerprints = copiedCollection<Fingerprint>('fingerprint', 1);

/** What the join lane needs to know of the reconcile lane's records. */
export const begunReplacements: Pick<
  Collection<{ readonly group: string; readonly isRollout?: boolean }>,
  'list'
> = collection('replacement', 1);
