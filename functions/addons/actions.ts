import type { ChartSpec } from '../../shared/spec/spec.ts';
import type { AddonJob, AddonRecord, Declaration, Inventory } from '../../shared/store/table/addons.ts';

/** One attempt to bring an add-on to the content that has this hash. */
export interface Attempt {
  readonly subject: string;
  readonly hash: string;
  readonly record: AddonRecord;
  readonly epoch?: number;
  /** When `muster reapply` asked for it, if that has not been done yet. */
  readonly requestedAt?: number;
}

export interface InstallNetwork extends Attempt {
  readonly kind: 'install-chart';
  readonly chart: ChartSpec;
  /** It is installed, but some of its objects have been deleted. */
  readonly isRepair: boolean;
}

export interface ApplyAddon extends Attempt {
  readonly kind: 'apply-addon';
  readonly declaration: Declaration;
  readonly held?: Inventory;
  /** The declared add-ons. An object or release that one of them names is not removed. */
  readonly wanted: readonly Declaration[];
}

export interface RemoveAddon extends Attempt {
  readonly kind: 'remove-addon';
  /** Muster only forgets the add-on, and leaves what it has in the cluster. */
  readonly isRetained?: boolean;
  /** The stack that declared it, unless that is the cluster's. */
  readonly stack?: string;
  readonly held?: Inventory;
  readonly wanted: readonly Declaration[];
}

/** When the lane applies a task, it only starts the job that runs it. */
export type Task = InstallNetwork | ApplyAddon | RemoveAddon;

/** Sends a job's message again, in case that was lost or its invocation has died. */
interface WakeJob {
  readonly kind: 'wake-job';
  readonly subject: string;
  readonly isRoutine: true;
  readonly job: AddonJob;
}

export type AddonAction = Task | WakeJob;
