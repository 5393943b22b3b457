import type { Manifest } from '../clients/kubernetes.ts';
import type { TableReader } from '../clients/table.ts';
import type { Wait } from '../lane/plan.ts';
import { HOW_TO_REPUBLISH, type LaneName } from '../names.ts';
import { SPEC_FORMAT, type Spec } from '../spec/spec.ts';
import { collection, copiedCollection } from './collection.ts';

/** The id of a record of which a cluster has one. */
export const ONLY = 'cluster';

export interface PublishedSpec {
  readonly spec: Spec;
  readonly publishedAt: number;
}

/** `claimed` lets one instance run init. `done` is for ever. */
export interface InitRecord {
  readonly state: 'claimed' | 'done';
  readonly instanceId?: string;
  /** Both are the oldest control plane's. A cluster is restored with them, and no worker joins with a newer one. */
  readonly kubernetesVersion: string;
  readonly etcdVersion?: string;
  /** The latest, which may still be under way. */
  readonly recovery?: Recovery;
}

/** The cluster is started again from a snapshot, on a machine that has never run kubeadm. */
export interface Recovery {
  /** Counts from 1. */
  readonly epoch: number;
  readonly startedAt: number;
  readonly cause: string;
  readonly isRequested?: boolean;
  /** The time of the request that it meets, by which the command knows its own. */
  readonly requestedAt?: number;
  /** Every machine that may hold a member of an earlier epoch. None of them serves again. */
  readonly former: readonly string[];
  /** Absent for the freshest. */
  readonly snapshotId?: string;
  /** Snapshots that proved corrupt. */
  readonly refused: readonly string[];
  /** The one instance that may restore. */
  readonly founder?: string;
  readonly restored?: { readonly at: number; readonly snapshotId: string };
  /** When each earlier recovery ended, while it can still be undone. */
  readonly earlierEnds?: readonly number[];
}

export function isRestoring(init: InitRecord | undefined): boolean {
  return init?.recovery !== undefined && init.recovery.restored === undefined;
}

/** Whether there is a cluster to speak to. */
export function isServing(init: InitRecord | undefined): boolean {
  return init?.state === 'done' && !isRestoring(init);
}

/** One of kubeadm's own objects, as Muster last wrote it. */
export interface Configured {
  readonly name: string;
  /** Absent while it is being written. */
  readonly hash?: string;
  /** Those that Muster writes whole, and puts back. */
  readonly objects?: readonly Manifest[];
}

export interface AddonRecord {
  /** The add-on's name, also where it is a manifest. */
  readonly release: string;
  /** The hash of the content that was last applied, or `in part` once a change to it has begun. */
  readonly applied?: string;
  /** The recovery that it was applied after. A snapshot may be older than the add-on. */
  readonly epoch?: number;
  readonly failure?: {
    readonly hash: string;
    readonly count: number;
    /** When the first of these tries began. */
    readonly since?: number;
    readonly at: number;
    readonly message: string;
  };
  /** Of the last request to apply it again that has been met. */
  readonly requestedAt?: number;
  /** When objects of it that had been deleted were last put back. */
  readonly repairedAt?: number;
}

export interface ReportedWait extends Wait {
  readonly since: number;
}

export interface LaneReport {
  readonly lane: LaneName;
  readonly at: number;
  readonly waits: readonly ReportedWait[];
}

export const specs = copiedCollection<PublishedSpec>('spec', SPEC_FORMAT);
export const inits = copiedCollection<InitRecord>('init', 1);
export const configurations = collection<Configured>('configured', 1);
export const addons = collection<AddonRecord>('addon', 1);
export const reports = collection<LaneReport>('report', 1);

export async function readSpec(table: TableReader): Promise<PublishedSpec> {
  const published = await specs.get(table, ONLY);
  if (!published) throw new Error(`the table holds no spec: ${HOW_TO_REPUBLISH}`);
  return published;
}
