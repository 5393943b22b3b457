/** What this lane cannot read back from the world. It is all in one partition, so that one call reads it. */

import type { Write } from '../../shared/clients/table.ts';
import { act, type Plan } from '../../shared/lane/plan.ts';
import { copiedCollection } from '../../shared/records/collection.ts';
import type { Versions } from '../../shared/spec/versions.ts';

export interface Voter {
  readonly name: string;
  readonly since: number;
  readonly versions?: Versions;
  /** Of its certificates, once they have been read. */
  readonly expiresAt?: number;
}

/** The last member list that had a quorum behind it. At most one change is ever missing from it. */
export interface Voters {
  readonly about: 'voters';
  readonly voters: readonly Voter[];
  /** A removal that was sent, and may have been carried out. */
  readonly removing?: string;
}

/** The size that is being kept, which follows the spec's once the change is allowed. */
export interface Size {
  readonly about: 'size';
  readonly size: number;
}

export interface SnapshotAsked {
  readonly about: 'snapshot';
  readonly purpose: string;
  readonly at: number;
}

export interface Warning {
  readonly about: 'warning';
  readonly message: string;
  readonly at: number;
}

export interface Rebalancing {
  readonly about: 'rebalancing';
  readonly failures: number;
  readonly isUnderWay: boolean;
  /** When this try began or ended. */
  readonly at: number;
}

export type Ailment = 'stopped' | 'hung' | 'missing';

export interface Revival {
  readonly about: 'revival';
  readonly instanceId: string;
  readonly ailment: Ailment;
  readonly since: number;
}

/** Since when a fault has been seen in every pass. A Node counts only beside a healthy member, which rules a partition out. */
export interface Sickness {
  readonly about: 'sickness';
  readonly sign: 'member' | 'node';
  readonly instanceId: string;
  readonly since: number;
}

/** A machine of an earlier epoch, during a recovery. */
export interface Survivor {
  readonly about: 'survivor';
  readonly instanceId: string;
  readonly attempt: number;
  readonly command?: { readonly id: string; readonly expiresAt: number };
  readonly isHalted?: boolean;
  /** Absent when its disk holds no sound database. */
  readonly data?: { readonly revision: number; readonly etcdVersion: string };
  readonly recipient?: string;
  readonly isSalvaged?: boolean;
  readonly failure?: { readonly count: number; readonly at: number; readonly message: string };
}

/** The API server of one whose member is about to be removed. */
export interface Shutdown {
  readonly about: 'shutdown';
  readonly instanceId: string;
  readonly deadline: number;
  readonly commandId?: string;
}

export interface AuditUpload {
  readonly about: 'audit-upload';
  readonly instanceId: string;
  /** In the bucket. */
  readonly key: string;
  readonly deadline: number;
  readonly commandId?: string;
  /** Whether that command is the second, which has the address. */
  readonly isUploading?: boolean;
  readonly isOver?: boolean;
}

/** The last that Muster made itself. */
export interface Compaction {
  readonly about: 'compaction';
  readonly revision: number;
  readonly at: number;
}

export interface Defragmentation {
  readonly about: 'defragmentation';
  /** The last of each member. */
  readonly tries: readonly { readonly name: string; readonly at: number; readonly isDone: boolean }[];
}

export type Memory =
  | Voters
  | Size
  | SnapshotAsked
  | Warning
  | Rebalancing
  | Revival
  | Sickness
  | Survivor
  | Shutdown
  | AuditUpload
  | Compaction
  | Defragmentation;

export type MemoryAction = { readonly subject: string } & (
  | { readonly kind: 'remember'; readonly memory: Memory }
  | { readonly kind: 'forget'; readonly memory: Memory }
);

export const memories = copiedCollection<Memory>('control-plane', 1);

function idOf(memory: Memory): string {
  return 'instanceId' in memory ? `${memory.instanceId} ${memory.about}` : memory.about;
}

export function recall<About extends Memory['about']>(
  world: { readonly memories: readonly Memory[] },
  about: About,
  instanceId?: string,
): Extract<Memory, { about: About }> | undefined {
  const id = instanceId === undefined ? about : `${instanceId} ${about}`;
  return world.memories.find((memory): memory is Extract<Memory, { about: About }> => idOf(memory) === id);
}

export function remember(memory: Memory): Plan<MemoryAction> {
  return act({ kind: 'remember', subject: idOf(memory), memory });
}

export function forget(memory: Memory): Plan<MemoryAction> {
  return act({ kind: 'forget', subject: idOf(memory), memory });
}

/** The lane works the others out again. It would never look for their copies, and so never remove one. */
export const COPIED: readonly Memory['about'][] = ['voters', 'size'];

export const remembering = (memory: Memory): Write => ({
  ...memories.put(idOf(memory), memory),
  hasCopy: COPIED.includes(memory.about),
});
export const forgetting = (memory: Memory): Write => memories.remove(idOf(memory));
